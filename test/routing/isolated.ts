import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';
import { BIN } from '../support/world.ts';

export const inTerminal = (argv) => ['script', '-qec', argv.map((word) => `'${word}'`).join(' '), '/dev/null'];

/** Types each of `answers` once its prompt has shown. Standard error is part of a terminal's output. */
export async function converse([program, ...args], { answers = [], prompt = '[y/N]', ...options }) {
  const child = spawn(program, args, { ...options, stdio: [answers.length > 0 ? 'pipe' : 'ignore', 'pipe', 'pipe'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  let answered = 0;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
      if (output.split(prompt).length - 1 > answered) child.stdin?.write(answers[answered++] ?? '\x04');
    });
  }
  const [code] = await once(child, 'close');
  return { code, output };
}

/**
 * Runs the binary in a network namespace of its own, where the only servers are `ports`: the test's mocks, by the
 * loopback port that each is to appear at. With `answers`, it runs in a terminal.
 */
export async function runIsolated(world, args, { ports = {}, env = {}, answers = [] } = {}) {
  const folder = mkdtempSync(join(world.base, 'net-'));
  const sockets = {};
  for (const [port, mock] of Object.entries(ports)) {
    sockets[port] = join(folder, port);
    const bridge = createServer((client) => pipeline(client, connect(mock.port, '127.0.0.1'), client, () => {}));
    await once(bridge.listen(sockets[port]), 'listening');
    onTestFinished(() => void bridge.close());
  }
  const log = join(folder, 'connections');
  writeFileSync(log, '');
  const binary = [process.execPath, '--require', join(import.meta.dirname, 'note-connections.cjs'), BIN, ...args];
  const namespace = ['bwrap', '--unshare-net', '--die-with-parent', '--dev-bind', '/', '/'];
  const inside = [process.execPath, join(import.meta.dirname, 'inside.cjs'), JSON.stringify(sockets)];
  const ended = await converse([...namespace, ...inside, ...(answers.length > 0 ? inTerminal(binary) : binary)], {
    cwd: world.project,
    env: { ...world.env, ...env, CONNECTIONS: log },
    answers,
  });
  return { ...ended, connections: [...new Set(readFileSync(log, 'utf8').split('\n').filter(Boolean))] };
}
