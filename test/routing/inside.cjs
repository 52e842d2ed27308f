// Runs inside a network namespace: listens on its loopback for the test's mocks, then runs a command.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { connect, createServer } = require('node:net');

const [sockets, program, ...args] = process.argv.slice(2);
const listening = Object.entries(JSON.parse(sockets)).map(([port, path]) => {
  const server = createServer((client) => {
    const mock = connect(path).on('error', () => client.destroy());
    client
      .on('error', () => mock.destroy())
      .pipe(mock)
      .pipe(client);
  });
  return once(server.listen(Number(port), '127.0.0.1'), 'listening');
});
Promise.all(listening).then(() =>
  spawn(program, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1)),
);
