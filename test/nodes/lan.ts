import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';
import { converse, inTerminal } from '../routing/isolated.ts';
import { BIN, createWorld, until } from '../support/world.ts';

export const LAPTOP = '10.77.0.1';
export const BOX = '10.77.0.2';
export const LAN_TOKEN = ['made', 'up', 'for', 'the', 'web', 'app', '0123456789'].join('-');
const SBIN = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' };

const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** A world whose programs run in the namespaces that the command `unshare` makes, with its model on loopback there. */
async function machine(unshare, hostname, options) {
  const world = await createWorld(options);
  const { port } = new URL(world.model.url);
  const socket = join(world.base, 'model');
  const bridge = createServer((client) => pipeline(client, connect(port, '127.0.0.1'), client, () => {}));
  await once(bridge.listen(socket), 'listening');
  const setUp = ['sh', '-ec', `ip link set lo up; hostname ${hostname}; exec "$@"`, 'sh'];
  const inside = [join(import.meta.dirname, '../routing/inside.cjs'), JSON.stringify({ [port]: socket }), 'cat'];
  const holder = spawn(unshare[0], [...unshare.slice(1), ...setUp, process.execPath, ...inside], {
    env: SBIN,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => {
    holder.stdin.end();
    bridge.close();
  });
  holder.stdin.write('\n');
  await once(holder.stdout, 'readable');
  if (!holder.stdout.read()) throw new Error('No network namespace can be made here.');

  const wrapper = ['nsenter', '--preserve-credentials', '-U', '-n', '-u', '-t', String(holder.pid)];
  const [enter, ...entering] = wrapper;
  return Object.assign(world, {
    wrapper,
    pid: holder.pid,
    ip: (...commands) =>
      execFileSync(enter, [...entering, 'ip', '-batch', '-'], { env: SBIN, input: commands.join('\n') }),

    /** The kernel's own count of something in this namespace, such as `Tcp`, `PassiveOpens`. */
    count(protocol, name) {
      const [names, values] = readFileSync(`/proc/${holder.pid}/net/snmp`, 'utf8')
        .split('\n')
        .filter((line) => line.startsWith(`${protocol}:`))
        .map((line) => line.split(' '));
      return Number(values[names.indexOf(name)]);
    },

    /** Starts one of the scripts beside this file, and waits for its first line. */
    async script(name, argument) {
      const argv = [...entering, process.execPath, join(import.meta.dirname, name), JSON.stringify(argument)];
      const child = spawn(enter, argv, { stdio: ['ignore', 'pipe', 'inherit'] });
      onTestFinished(() => void child.kill('SIGKILL'));
      let output = '';
      child.stdout.setEncoding('utf8').on('data', (text) => {
        output += text;
      });
      await until(() => output.includes('\n'));
      return { lines: () => jsonLines(output) };
    },

    inTerminal: (args, options) =>
      converse([...wrapper, ...inTerminal([process.execPath, BIN, ...args])], {
        cwd: world.project,
        env: world.env,
        ...options,
      }),

    list: async (...args) => jsonLines((await world.run([...args, '--json'])).stdout),
  });
}

/** A laptop and a box, joined by a veth pair and to nothing else. It needs no root, and touches no real interface. */
export async function createLan({ laptop: laptopOptions = {}, box: boxOptions = {} } = {}) {
  const server = { host: '0.0.0.0', lan_token: LAN_TOKEN };
  const laptop = await machine(['unshare', '-rnu'], 'laptop', laptopOptions);
  const box = await machine([...laptop.wrapper, 'unshare', '-nu'], 'gpubox', {
    ...boxOptions,
    config: { server, ...boxOptions.config },
  });
  laptop.ip(
    `link add name v0 type veth peer name v1 netns ${box.pid}`,
    `addr add ${LAPTOP}/24 dev v0`,
    'link set v0 up',
  );
  box.ip(`addr add ${BOX}/24 dev v1`, 'link set v1 up');
  await until(() => [laptop, box].every((side) => side.ip('link show').includes('state UP')));

  /** Starts the box's server, and gives what it printed for the other machine. */
  async function serve(...args) {
    const run = box.start(['serve', '--allow-lan', ...args]);
    await until(() => run.stderr.includes('Serving') || run.child.exitCode !== null);
    if (run.child.exitCode !== null) throw new Error((await run.done).stderr);
    const [token, projectToken] = run.stderr.match(/bbnode_\S+/g) ?? [];
    const key = /(?:[\da-f]{8}-){7}[\da-f]{8}/.exec(run.stderr)?.[0];
    return { key, token, projectToken, stderr: run.stderr, stop: (signal) => run.child.kill(signal) && run.done };
  }

  /** By the address, which saves the wait for mDNS. */
  const trust = ({ key, token }, ...args) =>
    laptop.run(['nodes', 'trust', `${BOX}:8765`, '--as', 'gpubox', '--fingerprint', key, ...args], { input: token });

  return { laptop, box, server, serve, trust };
}
