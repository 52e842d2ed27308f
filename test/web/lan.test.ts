import { randomBytes, X509Certificate } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';
import { inNamespace } from './namespace.ts';

test('other machines are served only with a long token and an approval, over TLS and on the record', async () => {
  const token = randomBytes(24).toString('hex');
  const world = await createWorld({ config: { server: { host: '0.0.0.0', lan_token: `\${LAN}` } } });
  world.write({ 'own.yaml': `server: {lan_token: a${token}}` });
  const { stdout, stderr } = await inNamespace(
    world,
    `LAN=short bugbuster serve --port 0 --allow-lan; echo $?
    bugbuster serve --port 0 --allow-lan --config own.yaml; echo $?
    bugbuster serve --port 0; echo $?
    serve --allow-lan; echo $url
    api /sessions
    token=wrong api /sessions -o /dev/null -w '%{http_code}'
    curl -s -m 5 "http:\${origin#https:}/" || echo no plain HTTP
    kill $server; wait; serve --allow-lan`,
    { LAN: token },
  );
  const url = expect.stringMatching(new RegExp(`^https://localhost:\\d+/#token=${token}$`));
  expect(stdout.trim().split('\n')).toEqual(['2', '2', '4', url, '[]', '401', 'no plain HTTP']);
  expect(stderr).toMatch(/at least 24.*which commands can read.*--allow-lan/s);

  const store = join(world.home, 'web', 'certificates.json');
  const { fingerprint256 } = new X509Certificate(JSON.parse(readFileSync(store, 'utf8')).entries.localhost.cert);
  expect(stderr.match(/^[\dA-F:]{95}$/gm)).toEqual([fingerprint256, fingerprint256]);
  expect(statSync(store).mode & 0o077).toBe(0);
  const results = (await world.audit()).map(({ result }) => result).join(' ');
  expect(results).toMatch(/^proposed declined proposed approved running verified admitted proposed/);
});

test('with no model, the page can choose one, and nothing is installed without a yes', async () => {
  const world = await createWorld();
  writeFileSync(join(world.home, 'config.yaml'), '{}');
  const { stdout } = await inNamespace(
    world,
    `serve
    api /setup -d '{"type":"choose"}' >/dev/null
    until state=$(api /setup); [[ $state =~ \\"id\\":\\"([^\\"]+) ]]; do sleep 0.05; done; echo "$state"
    api /setup -d '{"type":"answer","allow":false,"id":"'\${BASH_REMATCH[1]}'"}' >/dev/null
    api /setup`,
  );
  const [asked, ended] = stdout.trim().split('\n').map(JSON.parse);
  expect(asked.proposal.preview.join()).toMatch(/Install the engine.*Download it/);
  expect(ended.stage).toBe('stopped');
  expect(await world.audit('--external')).toEqual([]);
});
