import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { proxyFor, send } from '../../src/models/http.ts';
import { listen } from './mock-hub.ts';
import { never } from './temporary-home.ts';

beforeEach(() => {
  for (const name of Object.keys(process.env).filter((key) => /proxy$/i.test(key))) vi.stubEnv(name, '');
});
afterEach(() => vi.unstubAllEnvs());

it('reuses its connection, and hands a redirect back unfollowed', async () => {
  const ports = [];
  const { url } = await listen((request, response) => {
    ports.push(request.socket.remotePort);
    response.writeHead(307, { location: '/elsewhere' }).end();
  });
  for (let i = 0; i < 2; i++) {
    const response = await send(new URL(url), { body: 'x', signal: never });
    expect(response.statusCode).toBe(307);
    await text(response);
  }
  expect(ports).toEqual([ports[0], ports[0]]);
});

it("ends a body that is under way with the signal's reason", async () => {
  const { url } = await listen((_, response) => response.write('begun'));
  const interrupt = new AbortController();
  const body = text(await send(new URL(url), { signal: interrupt.signal }));
  interrupt.abort(new Error('Ctrl-C'));
  await expect(body).rejects.toThrow('Ctrl-C');
});

it('goes through the proxies that the environment names', async () => {
  const { server, url } = await listen((request, response) => response.end(`proxied ${request.url}`));
  const tunnels = [];
  server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.end('HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n');
  });
  vi.stubEnv('HTTP_PROXY', url);
  vi.stubEnv('HTTPS_PROXY', url);
  expect(await text(await send(new URL('http://hub.invalid/a'), { signal: never }))).toBe(
    'proxied http://hub.invalid/a',
  );
  expect((await send(new URL('https://hub.invalid/a'), { signal: never })).statusCode).toBe(407);
  expect(tunnels).toEqual(['hub.invalid:443']);
});

it('chooses no proxy for loopback or for a host in NO_PROXY', () => {
  vi.stubEnv('HTTP_PROXY', 'http://proxy.invalid');
  vi.stubEnv('NO_PROXY', '.office.invalid');
  for (const host of ['localhost:11434', '127.1', '[::1]', '[::ffff:127.0.0.1]', 'gpu.office.invalid']) {
    expect(proxyFor(new URL(`http://${host}`))).toBeUndefined();
  }
  expect(proxyFor(new URL('http://127.0.0.1.example.invalid'))).toBe('http://proxy.invalid');
});
