import { expect, test } from 'vitest';
import { bash } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { tcpServer, webServer } from './listeners.ts';

const allowing = (...hosts) => createWorld({ config: { security: { allowed_hosts: hosts } } });
const dial = (port) => `cat < /dev/tcp/127.0.0.1/${port}`;

test("an allowed port leads to the user's database, and the others stay the sandbox's own", async () => {
  const [database, other] = [await tcpServer(), await tcpServer()];
  const world = await allowing(`localhost:${database.port}`);
  const ownServer = `require('net').createServer((s) => s.end('own')).listen(${other.port}, '127.0.0.1', () =>
    require('net').connect(${other.port}, '127.0.0.1').on('data', (d) => { console.log('' + d); process.exit(); }))`;
  const { code, outputs, events } = await world.exec([
    bash(dial(database.port)),
    bash(dial(other.port)),
    bash(`node -e "${ownServer}"`),
  ]);
  expect(code).toBe(0);
  expect(outputs[0]).toBe('database ready');
  expect(outputs[1]).toContain('Connection refused');
  expect(outputs[2]).toBe('own');
  expect(other.connections).toBe(0);
  expect(events.map(({ type }) => type)).not.toContain('outside.content');
  expect((await world.audit()).filter(({ name }) => name === 'network')).toMatchObject([
    { detail: `localhost:${database.port}`, result: 'started', approval: 'configured', destination: null },
  ]);
});

test('a client can finish sending, and still read the whole answer', async () => {
  const echo = await tcpServer((socket) => socket.pipe(socket));
  const world = await allowing(`localhost:${echo.port}`);
  const client = `process.stdin.pipe(require('net').connect(${echo.port}, 'localhost')).pipe(process.stdout)`;
  const { outputs } = await world.exec([bash(`head -c 20000000 /dev/zero | node -e "${client}" | wc -c`)]);
  expect(outputs).toEqual(['20000000']);
});

test('a background job reaches an allowed port, and no process or descriptor is left for it in the sandbox', async () => {
  const database = await tcpServer();
  const world = await allowing(`localhost:${database.port}`);
  const { outputs } = await world.exec([
    bash('cat /proc/[0-9]*/comm; env | grep -c NODE_CHANNEL; ls -l /proc/self/fd | grep -c socket; true'),
    bash(`${dial(database.port)} > got`, { background: true }),
    bash('until [ -s got ]; do sleep 0.02; done; cat got'),
  ]);
  expect(outputs[0]).toBe('bash\nbash\n0\n0');
  expect(outputs[2]).toBe('database ready');
});

test('the way out is opened again when the sandbox is built anew', async () => {
  const database = await tcpServer();
  const world = await allowing(`localhost:${database.port}`);
  const { outputs } = await world.exec([bash(`${dial(database.port)}; touch new.pem`), bash(dial(database.port))]);
  expect(outputs).toEqual(['database ready', 'database ready']);
});

test('localhost with no port opens the ports that a command names', async () => {
  const web = await webServer();
  const world = await allowing('localhost');
  const { outputs } = await world.exec([bash(`curl -s http://127.0.0.1:${web.port}/`)]);
  expect(outputs).toEqual(['from the server']);
});

test('a script that wants another host is refused by the proxy, which is logged and explained', async () => {
  const world = await allowing('allowed.invalid');
  world.write({ 'get.sh': 'curl -s https://other.invalid/' });
  const { code, outputs } = await world.exec([bash('sh get.sh')]);
  expect(code).toBe(0);
  expect(outputs[0]).toContain('BUGBUSTER_HOSTS=other.invalid:443');
  expect((await world.audit()).filter(({ name }) => name === 'network')).toMatchObject([
    { detail: 'other.invalid:443 is not an allowed host', result: 'refused', destination: null },
  ]);
  expect(await world.audit('--external')).toEqual([]);
});
