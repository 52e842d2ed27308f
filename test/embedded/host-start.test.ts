import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, vi } from 'vitest';
import { reachHost } from '../../src/models/embedded/host-launcher.ts';
import { sendLine } from '../../src/models/embedded/host-protocol.ts';
import { never, temporaryHome } from './temporary-home.ts';

vi.mock('../../src/base/installation.ts', () => ({ packageFile: (...names) => join('/package', ...names) }));

it('starts no host that cannot be logged', async () => {
  const home = temporaryHome();
  const refuse = (argv) => {
    throw new Error(argv.join(' '));
  };
  await expect(reachHost(home, {}, refuse, never)).rejects.toThrow(`/package/dist/engine-host.cjs ${home}`);
  expect(existsSync(join(home, 'run'))).toBe(false);
});

it('sends a message as one line, also to a Node that ends lines at U+2028', async () => {
  const path = join(temporaryHome(), 'socket');
  const message = { type: 'delta', delta: { type: 'text', text: 'a\u2028b\u2029c\r\n' } };
  const server = createServer((socket) => {
    sendLine(socket, message);
    socket.end();
  });
  await once(server.listen(path), 'listening');
  const lines = (await text(createConnection(path))).trimEnd().split(/[\r\n\u2028\u2029]/);
  server.close();
  expect(lines.map((line) => JSON.parse(line))).toEqual([message]);
});
