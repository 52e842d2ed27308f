import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { read, say, sse, write } from '../support/scripted-model.ts';
import { BOX, createLan, LAN_TOKEN, LAPTOP } from './lan.ts';

const onBox = { args: ['--provider', 'gpubox'] };

it('finds a node, connects only once it is trusted, runs inference there as lan, and refuses a changed key', async () => {
  const { laptop, box, serve } = await createLan({ laptop: { files: { 'a.txt': 'from the laptop' } } });
  const served = await serve();

  expect(await laptop.list('discover')).toContainEqual({
    kind: 'node',
    name: 'gpubox',
    address: `${BOX}:8765`,
    source: 'mdns',
    fingerprint: served.key,
    level: 'discovered',
  });
  expect((await laptop.exec([], onBox)).code).toBe(2);
  const unattended = await laptop.run(['nodes', 'trust', 'gpubox'], { input: served.token });
  expect(unattended).toMatchObject({ code: 4, stderr: expect.stringContaining(served.key) });
  expect(box.count('Tcp', 'PassiveOpens')).toBe(0);

  const answers = ['y\n', `${served.token}\r`];
  const trusted = await laptop.inTerminal(['nodes', 'trust', 'gpubox'], { prompt: /\[y\/N\]|not shown/, answers });
  expect(trusted).toMatchObject({ code: 0, output: expect.stringContaining(served.key) });
  expect(trusted.output).not.toContain(served.token);
  const store = join(laptop.home, 'nodes.json');
  expect(JSON.parse(readFileSync(store, 'utf8'))).toMatchObject({ version: 1, entries: { [served.key]: {} } });
  expect(statSync(store).mode & 0o777).toBe(0o600);

  box.model.play([read('a.txt'), write('b.txt', 'written'), say(['All ', 'done.'])]);
  const run = await laptop.exec([], onBox);
  expect(run.result).toMatchObject({ outcome: 'done', changed: ['b.txt'], sentTo: [`gpubox (${BOX}:8765)`] });
  expect(run.events).toContainEqual(
    expect.objectContaining({ type: 'model.replied', text: 'All done.', location: 'lan' }),
  );
  expect(JSON.stringify(box.model.requests[1])).toContain('from the laptop');
  expect([run.requests, box.exists('b.txt')]).toEqual([[], false]);
  const calls = (rows) => rows.filter(({ kind, result }) => kind === 'model' && result === 'ok');
  expect(calls(await laptop.audit('--external'))).toMatchObject(Array(3).fill({ inference_location: 'lan' }));
  const boxRows = await box.audit();
  expect(calls(boxRows)).toMatchObject(Array(3).fill({ inference_location: 'device', model: 'scripted' }));
  expect(boxRows).toContainEqual(expect.objectContaining({ detail: `chat from ${LAPTOP}`, destination: LAPTOP }));

  await served.stop();
  rmSync(join(box.home, 'web'), { recursive: true });
  const renewed = await serve();
  const changed = await laptop.exec([], onBox);
  expect(changed.code).toBe(1);
  expect(changed.result.reason).toMatch(new RegExp(`nothing was sent.*${served.key}.*${renewed.key}`, 's'));
  const again = await laptop.run(['nodes', 'trust', 'gpubox', '--fingerprint', renewed.key], { input: renewed.token });
  expect(again).toMatchObject({ code: 2, stderr: expect.stringContaining('nodes forget gpubox') });
});

it('sends no byte to another key at the address, and follows its own key to a new one', async () => {
  const { laptop, box, serve, trust } = await createLan();
  const served = await serve();
  await trust(served);
  await served.stop();
  const other = await box.script('fake-node.cjs', {});
  expect((await laptop.exec([], onBox)).result.reason).toContain('is not that of the node gpubox');
  expect((await trust(served)).code).toBe(1);
  expect(other.lines().slice(1)).toEqual([{ connected: true }, { connected: true }]);

  box.ip(`addr del ${BOX}/24 dev v1`, 'addr add 10.77.0.3/24 dev v1');
  const moved = await serve('--port', '9000');
  expect([moved.key, moved.token]).toEqual([served.key, served.token]);
  expect((await laptop.run(['nodes', 'trust', 'gpubox', '--fingerprint', served.key])).code).toBe(0);
  expect((await laptop.exec([], onBox)).result).toMatchObject({ outcome: 'done', sentTo: ['gpubox (10.77.0.3:9000)'] });
});

it('opens with each token only what it is for', async () => {
  const { laptop, serve, trust } = await createLan();
  const served = await serve('--share', 'project');
  const { token, projectToken } = served;
  const at = (path) => `https://${BOX}:8765${path}`;
  const cases = [
    [200, { url: at('/node/v1/describe'), token }],
    [200, { url: at('/node/v1/describe'), token: projectToken }],
    [200, { url: at('/api/sessions'), method: 'GET', token: LAN_TOKEN }],
    [401, { url: at('/api/sessions'), method: 'GET', token }],
    [401, { url: at('/api/sessions'), method: 'GET', token: projectToken }],
    [401, { url: at('/node/v1/describe'), token: LAN_TOKEN }],
    [401, { url: at('/node/v1/chat'), token: '' }],
    [403, { url: at('/node/v1/question'), token, body: '{"question":"What is here?"}' }],
    [400, { url: at('/node/v1/chat'), token, body: '{"messages":1}' }],
    [413, { url: at('/node/v1/chat'), token, headers: { 'content-length': 1e9 } }],
  ];
  const posted = await laptop.script(
    'post.cjs',
    cases.map(([, request]) => request),
  );
  expect(posted.lines()[0]).toEqual(cases.map(([status]) => status));

  expect((await trust({ ...served, token: LAN_TOKEN })).stderr).toContain('no node token');
  expect((await trust({ ...served, token: `bbnode_${'a'.repeat(43)}` })).stderr).toContain('does not take this token');
  expect((await trust(served, '--level', 'workspace')).stderr).toContain('--share project');
  expect(await laptop.list('nodes', 'list')).toEqual([]);
});

it('relays no prompt further, and is off this device for the strict profile', async () => {
  const { laptop, box, serve, trust } = await createLan({ box: { config: { provider: { location: 'remote' } } } });
  await trust(await serve());
  const before = box.count('Tcp', 'PassiveOpens');
  expect((await laptop.exec([], { args: [...onBox.args, '--profile', 'strict'] })).result.reason).toContain('(lan)');
  expect(box.count('Tcp', 'PassiveOpens')).toBe(before);
  expect((await laptop.exec([], onBox)).result.reason).toContain('off this device');
  expect(box.model.requests).toEqual([]);
});

it('retries what the node may get over, and stops in the middle of a reply when the node is forgotten', async () => {
  const { laptop, box, serve, trust } = await createLan();
  await trust(await serve());
  let dropped: Promise<unknown>;
  box.model.play([
    (_request, response) => void response.writeHead(503).end('{}'),
    async (_request, response) => {
      dropped = new Promise((resolve) => response.on('close', resolve));
      response.writeHead(200).write(sse({ choices: [{ index: 0, delta: { content: 'Half of a reply. ' } }] }));
      laptop.write({ 'bugbuster.yaml': 'not: [valid' });
      await laptop.run(['nodes', 'forget', 'gpubox']);
    },
  ]);
  const run = await laptop.exec([], onBox);
  expect(run.events).toContainEqual(expect.objectContaining({ type: 'model.waiting', retry: 1 }));
  expect(run.result).toMatchObject({ outcome: 'error', reason: expect.stringContaining('not trusted') });
  await dropped;
  expect(box.model.requests).toHaveLength(2);
  expect(readFileSync(join(laptop.home, 'nodes.json'), 'utf8')).not.toContain('bbnode_');
});

it('announces itself only while it serves the LAN as a node', async () => {
  const { laptop, box, serve, server } = await createLan();
  const webOnly = await serve('--share', 'none');
  const posted = await laptop.script('post.cjs', [{ url: `https://${BOX}:8765/node/v1/hello`, token: LAN_TOKEN }]);
  expect([webOnly.token, posted.lines()[0]]).toEqual([undefined, [404]]);
  await webOnly.stop();
  expect((await box.run(['serve'])).code).toBe(4);
  box.configure({ server: { ...server, host: '127.0.0.1' } });
  expect((await box.run(['serve', '--share', 'model'])).stderr).toContain('server.host');
  await serve();
  expect((await laptop.list('discover')).map(({ source }) => source)).toEqual(['configured']);
  expect(box.count('Udp', 'OutDatagrams')).toBe(0);
});
