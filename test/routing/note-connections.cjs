// Loaded into the binary: notes every connection that it tries to open.
const { appendFileSync } = require('node:fs');
const { Socket } = require('node:net');

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const { host, port, path } = [args[0]].flat()[0];
  appendFileSync(process.env.CONNECTIONS, `${path ?? `${host}:${port}`}\n`);
  return connect.apply(this, args);
};
