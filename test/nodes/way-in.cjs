// Runs inside the test's network, and leads from a socket file to a loopback port there.
const { connect, createServer } = require('node:net');
const { pipeline } = require('node:stream');

const { socket, port } = JSON.parse(process.argv[2]);
createServer((client) => pipeline(client, connect(port, '127.0.0.1'), client, () => {})).listen(socket, () =>
  console.log('{}'),
);
