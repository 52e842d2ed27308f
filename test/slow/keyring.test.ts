import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../src/base/find-program.ts';
import { converse, inTerminal } from '../routing/isolated.ts';
import { madeUpKey, startServer } from '../routing/servers.ts';
import { PseudoTerminal } from '../support/terminal.ts';
import { BIN, createWorld, until, writeFiles } from '../support/world.ts';

/** Starts a session bus and GNOME Keyring for one world alone. */
async function startSecretService(world) {
  for (const program of ['dbus-daemon', 'gnome-keyring-daemon'])
    if (!findProgram(program, world.env)) throw new Error(`This test needs ${program}. See docs/contributing.md.`);
  const runtime = join(world.base, 'run');
  mkdirSync(runtime, { mode: 0o700 });
  Object.assign(world.env, { XDG_RUNTIME_DIR: runtime, DBUS_SESSION_BUS_ADDRESS: `unix:path=${runtime}/bus` });
  const start = (program, ...args) => {
    const child = spawn(program, args, { env: world.env });
    onTestFinished(() => void child.kill());
    return child;
  };
  // This bus knows of no services, so that it starts none by itself.
  const policy =
    '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>';
  writeFileSync(
    join(runtime, 'bus.conf'),
    `<busconfig><listen>${world.env.DBUS_SESSION_BUS_ADDRESS}</listen>${policy}</busconfig>`,
  );
  await once(start('dbus-daemon', `--config-file=${runtime}/bus.conf`, '--nofork', '--print-address').stdout, 'data');
  const keyring = start('gnome-keyring-daemon', '--foreground', '--unlock', '--components=secrets');
  keyring.stdin.end(madeUpKey('login'));
  const names = ['--session', '--print-reply', '--dest=org.freedesktop.DBus', '/', 'org.freedesktop.DBus.ListNames'];
  await until(() => execFileSync('dbus-send', names, { env: world.env }).includes('org.freedesktop.secrets'));
  return keyring;
}

test('a key is stored, listed, used, redacted and removed, in a real Secret Service', { timeout: 60_000 }, async () => {
  const [piped, typed] = [madeUpKey('piped'), madeUpKey('typed')];
  const server = await startServer();
  const world = await createWorld({ config: { provider: { base_url: server.url } } });
  await startSecretService(world);
  const sentKey = async (prompt = 'Go.') => {
    expect((await world.exec([], { prompt })).code).toBe(0);
    return server.prompts().at(-1).headers.authorization;
  };

  expect(await world.run(['secret', 'set', 'scripted'], { input: `${piped}\n` })).toMatchObject({ code: 0 });
  expect((await world.run(['secret', 'list'])).stdout).toBe('scripted\n');
  expect(await sentKey(`Is ${piped} mine?`)).toBe(`Bearer ${piped}`);
  expect(server.prompts()[0].body).not.toContain(piped);

  const type = (keys) =>
    converse(inTerminal([process.execPath, BIN, 'secret', 'set', 'scripted']), {
      env: world.env,
      cwd: world.project,
      prompt: '(not shown)',
      answers: [keys],
    });
  expect(await type(`${typed}x\x7f\r`)).toEqual({ code: 0, output: expect.not.stringContaining(typed) });
  expect((await type('half\x03')).code).toBe(130);
  for (const input of ['', 'two\nlines'])
    expect((await world.run(['secret', 'set', 'scripted'], { input })).code).toBe(2);
  expect(await sentKey()).toBe(`Bearer ${typed}`);
  expect(world.sh(`grep -rl -e ${piped} -e ${typed} ${world.base} || true`)).toBe('');

  expect((await world.run(['secret', 'remove', 'scripted'])).code).toBe(0);
  expect((await world.run(['secret', 'remove', 'scripted'])).code).toBe(2);
  expect((await world.run(['secret', 'list'])).stdout).toBe('');
  expect(await sentKey()).toBeUndefined();
});

test("another agent's API key is imported with a yes, and its login is not", async () => {
  const world = await createWorld();
  await startSecretService(world);
  const logins = { scripted: { type: 'api', key: madeUpKey('theirs') }, other: { type: 'oauth' } };
  writeFiles(world.userHome, { '.local/share/opencode/auth.json': JSON.stringify(logins) });
  const terminal = new PseudoTerminal([process.execPath, BIN, 'runtimes', 'import'], {
    cwd: world.project,
    env: world.env,
  });
  onTestFinished(() => terminal.close());
  await terminal.sees('Import these?');
  await terminal.enter('y', 'keys: 1 imported');
  expect((await world.run(['secret', 'list'])).stdout.trim()).toBe('scripted');
  expect((await world.run(['doctor'])).stdout).toMatch(/ok +keyring\n.*has keys for: scripted/);
});
