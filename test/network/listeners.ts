import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { onTestFinished } from 'vitest';

async function listening(server) {
  const open = new Set();
  const made = { port: 0, connections: 0, open };
  server.on('connection', (socket) => {
    made.connections++;
    open.add(socket);
    socket.on('error', () => {}).on('close', () => open.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of open) socket.destroy();
  });
  return Object.assign(made, { port: server.address().port, server });
}

/** An HTTP server on this machine's loopback, which keeps the requests that it gets. */
export async function webServer(answer = (_request, response) => response.end('from the server')) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    answer(request, response);
  });
  return Object.assign(await listening(server), { requests });
}

/** Stands for the user's database: it speaks first, and not HTTP. */
export const tcpServer = (serve = (socket) => socket.end('database ready\n')) =>
  listening(createTcpServer({ allowHalfOpen: true }, serve));
