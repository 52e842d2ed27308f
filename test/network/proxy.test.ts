import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Filter } from '../../src/sandbox/network/filter.ts';
import { Gateway } from '../../src/sandbox/network/gateway.ts';
import { listenHere } from '../../src/sandbox/network/listeners.ts';
import { until } from '../support/world.ts';
import { tcpServer, webServer } from './listeners.ts';

function optionsFor(allowedHosts, more = {}) {
  const [rows, outside] = [[], []];
  return {
    rows,
    outside,
    allowedHosts,
    log: (row) => rows.push(row),
    onOutsideContent: (source) => outside.push(source),
    upstreamFor: () => undefined,
    resolve: async () => ['127.0.0.1'],
    ...more,
  };
}

async function proxyFor(options, registries = []) {
  const gateway = new Gateway(options, [], registries);
  const listener = await listenHere({ host: '127.0.0.1', port: 0 });
  gateway.serveProxy(listener);
  onTestFinished(() => gateway.close());
  const place = { host: '127.0.0.1', port: listener.address().port, agent: false };
  return {
    gateway,
    place,
    async get(path, { body, ...more } = {}) {
      const [response] = await once(request({ ...place, path, ...more }).end(body), 'response');
      return { status: response.statusCode, body: await text(response) };
    },
    async tunnel(path) {
      const [{ statusCode }, socket, head] = await once(
        request({ ...place, method: 'CONNECT', path }).end(),
        'connect',
      );
      socket.on('error', () => {}).unshift(head);
      return { status: statusCode, socket };
    },
  };
}

test('a request goes to the allowed host under that name, and is logged before it is sent', async () => {
  const options = optionsFor([]);
  const web = await webServer(async (incoming, response) =>
    response.end(`${options.rows.length} ${await text(incoming)}`),
  );
  const target = `site.invalid:${web.port}`;
  options.allowedHosts.push(target, `localhost:${web.port}`);
  const { get } = await proxyFor(options);
  const headers = { host: 'other.invalid', 'proxy-connection': 'keep-alive' };
  expect(await get(`http://${target}/a?b`, { method: 'POST', headers, body: 'sent' })).toEqual({
    status: 200,
    body: '1 sent',
  });
  expect(web.requests[0]).toMatchObject({ url: '/a?b', headers: { host: target } });
  expect(web.requests[0].headers).not.toHaveProperty('proxy-connection');
  expect(options.rows).toMatchObject([{ target, result: 'started', leavesMachine: true }]);
  expect(options.outside).toEqual([target]);
});

test('what a tunnel brings is outside content, unless it comes from loopback or a registry', async () => {
  const { port } = await tcpServer();
  const options = optionsFor(['*.site.invalid', `localhost:${port}`]);
  const { tunnel } = await proxyFor(options, [`npm.site.invalid:${port}`]);
  for (const host of ['npm.site.invalid', 'localhost', 'www.site.invalid'])
    expect(await text((await tunnel(`${host}:${port}`)).socket)).toBe('database ready\n');
  expect(options.outside).toEqual([`www.site.invalid:${port}`]);
});

test('another host or port is refused without a look-up, and an allowed name may not lead to loopback', async () => {
  const web = await webServer();
  const lookedUp = [];
  const resolve = async (name) => lookedUp.push(name) && ['127.0.0.1'];
  const { get, tunnel, gateway } = await proxyFor(optionsFor(['site.invalid', 'port.invalid:443'], { resolve }));
  for (const host of ['other.invalid', 'port.invalid', '127.0.0.1', 'site.invalid']) {
    expect((await get(`http://${host}:${web.port}/`)).status).toBe(403);
    expect((await tunnel(`${host}:${web.port}`)).status).toBe(403);
  }
  expect([web.connections, lookedUp]).toEqual([0, ['site.invalid', 'site.invalid']]);
  expect(gateway.takeRefused()).toContain(`127.0.0.1:${web.port}`);
});

// The filter only decides: it has no way to connect.
const admit = (addresses, allowed = []) =>
  new Filter(optionsFor(['site.invalid'], { resolve: async () => addresses }), allowed).admit(
    { host: 'site.invalid', port: 443 },
    'https',
  );

test.each([
  '127.9.9.9',
  '0.0.0.0',
  '10.99.99.99',
  '172.31.99.99',
  '192.168.99.99',
  '169.254.99.99',
  '100.99.99.99',
  '::1',
  '::',
  'fe80::99',
  'fd99::99',
  '::ffff:10.99.99.99',
  '::ffff:7f09:909',
  '64:ff9b::a63:6363',
])('an allowed name may not lead to %s', (address) => expect(admit([address])).rejects.toThrow('not a public address'));

test('of the addresses of a name, those that are public or allowed are used', async () => {
  const { addresses } = await admit(['10.99.99.98', '10.99.99.99', '203.0.113.9', '2001:db8::9'], ['10.99.99.99:443']);
  expect(addresses).toEqual(['10.99.99.99', '203.0.113.9', '2001:db8::9']);
});

test('what cannot be logged does not connect', async () => {
  const web = await webServer();
  const log = () => {
    throw new Error('the disk is full');
  };
  const { get, tunnel } = await proxyFor(optionsFor(['localhost'], { log }));
  expect((await get(`http://localhost:${web.port}/`)).body).toContain('the disk is full');
  expect((await tunnel(`localhost:${web.port}`)).status).toBe(502);
  expect(web.connections).toBe(0);
});

test("connections go through the user's own proxy, with its login", async () => {
  const upstream = await webServer();
  upstream.server.on('connect', (incoming, socket) => {
    upstream.requests.push(incoming);
    socket.end('HTTP/1.1 200 OK\r\n\r\ntunnelled');
  });
  const login = ['me', 'made-up'].join(':');
  const { get, tunnel } = await proxyFor(
    optionsFor(['site.invalid'], {
      upstreamFor: () => `http://${login}@127.0.0.1:${upstream.port}`,
      resolve: () => Promise.reject(new Error('only the proxy knows this name')),
    }),
  );
  expect((await get('http://site.invalid/a')).body).toBe('from the server');
  expect(await text((await tunnel('site.invalid:443')).socket)).toBe('tunnelled');
  const headers = { 'proxy-authorization': `Basic ${btoa(login)}` };
  expect(upstream.requests).toMatchObject([
    { url: 'http://site.invalid/a', headers },
    { url: 'site.invalid:443', headers },
  ]);
});

test('closing ends the connections that are open', async () => {
  const server = await tcpServer((socket) => socket.resume().on('end', () => socket.end()));
  const { tunnel, gateway } = await proxyFor(optionsFor([`localhost:${server.port}`]));
  const { socket } = await tunnel(`localhost:${server.port}`);
  await until(() => server.open.size === 1);
  gateway.close();
  expect(await text(socket)).toBe('');
  await until(() => server.open.size === 0);
});

test('bad requests and bad answers get an error, and the proxy goes on', async () => {
  const odd = await tcpServer((socket) => socket.end('HTTP/1.1 000 Odd\r\n\r\n'));
  const web = await webServer();
  const { get, tunnel, place } = await proxyFor(optionsFor([`localhost:${odd.port}`, `localhost:${web.port}`]));
  expect(await text(connect(place).end('\0\0 nonsense\r\n\r\n'))).toContain('400');
  for (const path of ['/', 'ftp://localhost/', `http://localhost:${odd.port}/`])
    expect((await get(path)).status).toBeGreaterThan(400);
  for (const path of ['localhost', 'localhost:0']) expect((await tunnel(path)).status).toBe(403);
  expect((await get(`http://localhost:${web.port}/`)).status).toBe(200);
});
