import { expect, it } from 'vitest';
import { parseScope } from '../../src/links/discovery/scan.ts';
import { BOX, createLan } from './lan.ts';

const keyOf = (digit) => Array(8).fill(digit.repeat(8)).join('-');

it('lists what it hears as plain, bounded text, beside what is configured, and connects to nothing', async () => {
  const { laptop, box } = await createLan();
  laptop.configure({ providers: { desk: { type: 'ollama', base_url: `http://me:pass-word@${BOX}:8765/v1` } } });
  const node = (name, txt) => ({ type: 'bugbuster', name, port: 8765, txt });
  await box.script('fake-node.cjs', {});
  await box.script('announce.cjs', {
    address: BOX,
    services: [
      node('a', { name: `\x1b[2J$(reboot) <b>${'x'.repeat(200)}`, key: keyOf('a') }),
      node('b', { name: 'twin', key: keyOf('b') }),
      node('c', { name: 'twin', key: keyOf('c') }),
      node('d', { name: 'keyless', key: 'none' }),
      { type: 'ollama', name: 'Big Ollama', port: 11434 },
    ],
  });

  const found = await laptop.list('discover');
  expect(found.map(({ kind, name, address, source, level }) => [kind, name, address, source, level])).toEqual([
    ['node', `2j-reboot-b-${'x'.repeat(28)}`, `${BOX}:8765`, 'mdns', 'discovered'],
    ['node', 'twin', `${BOX}:8765`, 'mdns', 'discovered'],
    ['node', 'twin', `${BOX}:8765`, 'mdns', 'discovered'],
    ['ollama', 'big-ollama', `${BOX}:11434`, 'mdns', undefined],
    ['ollama', 'desk', `${BOX}:8765`, 'configured', undefined],
  ]);
  expect(await laptop.audit('--external')).toMatchObject([{ kind: 'action', name: 'discover' }]);

  const twins = await laptop.run(['nodes', 'trust', 'twin']);
  expect(twins).toMatchObject({ code: 2, stderr: expect.stringContaining('Several machines call themselves twin') });
  expect((await laptop.run(['nodes', 'list'])).stdout).toContain(`key ${keyOf('b')}`);
  expect(laptop.count('Tcp', 'ActiveOpens')).toBe(0);
});

it('scans only a scope that was agreed to, sends no byte, and logs each stage', async () => {
  const { laptop, box } = await createLan();
  const listener = await box.script('fake-node.cjs', {});
  const scan = ['discover', '--scan', '10.77.0.0/30', '--ports', '8765,11434'];

  const unasked = await laptop.run(scan);
  expect(unasked).toMatchObject({ code: 4, stderr: expect.stringContaining(`8765, 11434 of 10.77.0.1 to ${BOX}`) });
  expect(laptop.count('Tcp', 'ActiveOpens')).toBe(0);

  expect(await laptop.list(...scan, '--yes')).toMatchObject([{ address: `${BOX}:8765`, source: 'scan' }]);
  expect(laptop.count('Tcp', 'ActiveOpens')).toBe(4);
  expect(listener.lines().filter(({ received }) => received)).toEqual([]);
  const stages = (await laptop.audit()).map(({ result }) => result);
  expect(stages).toEqual(['proposed', 'declined', 'proposed', 'approved', 'running', 'verified']);
});

it.each([
  ['203.0.113.0/24', '80', 'not a private range'],
  ['172.32.0.0/24', '80', 'not a private range'],
  ['10.0.0.0/21', '80', 'too wide'],
  ['10.0.0.0/33', '80', 'IPv4 range'],
  ['010.0.0.1', '80', 'IPv4 range'],
  ['10.0.0.0/24', '1-1000', '--ports'],
  ['10.0.0.0/24', '1,2,3,4,5,6,7,8,9', '--ports'],
  ['10.0.0.0/24', '65536', '--ports'],
])('takes %s with ports %s for no scope', (range, ports, cause) => {
  expect(() => parseScope(range, ports)).toThrow(cause);
});

it('states a range by its start, and leaves out its first and last address', () => {
  const { range, hosts } = parseScope('192.168.5.77/22', '80');
  expect([range, hosts.length, hosts[0], hosts.at(-1)]).toEqual([
    '192.168.4.0/22',
    1022,
    '192.168.4.1',
    '192.168.7.254',
  ]);
});
