import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { hostPid, realEngine } from '../embedded/real-engine.ts';
import { never } from '../embedded/temporary-home.ts';
import { BIN, createWorld, until, writeFiles } from '../support/world.ts';
import { heldReply, openTerminal, TURN_END } from '../terminal/open.ts';

it('offers a model at the first run, and reports an engine that dies', async () => {
  const engine = await realEngine('smollm2-135m');
  const world = await createWorld({ env: { BUGBUSTER_ENGINE_IDLE: '5' } });
  onTestFinished(() => engine.stopEngine(world.home, never).then(engine.remove));
  writeFiles(world.home, { 'config.yaml': '' });
  engine.furnish(world.home);
  const folder = join(world.home, dirname(engine.modelPath).replace(/.*\/(?=models\/)/, ''));
  mkdirSync(folder, { recursive: true });
  symlinkSync(engine.modelPath, join(folder, basename(engine.modelPath)));

  // In a network namespace, so that no model server of this machine is offered first.
  const offline = ['bwrap', '--unshare-net', '--die-with-parent', '--dev-bind', '/', '/'];
  const first = await openTerminal(world, [], { under: offline, ready: 'Go ahead?' });
  expect(first.text).toMatch(/Run \S+ on this machine\s+Download it from .*GB/);
  first.type('n\r');
  expect((await first.ended).code).toBe(4);

  const terminal = await openTerminal(world, ['--model', 'smollm2-135m'], { ready: 'on this device · sandboxed' });
  await terminal.enter('Tell a very long story.', 'Writing');
  process.kill(hostPid(world.home), 'SIGKILL');
  await terminal.sees(/The engine process \(\d+\) ended/);
  await terminal.sees(/ended before[\s\S]*(?:Writing|●)/);
  const [report] = readdirSync(join(world.home, 'crashes')).filter((name) => name.includes('engine'));
  expect(JSON.parse(readFileSync(join(world.home, 'crashes', report), 'utf8'))).toMatchObject({ cause: 'engine' });
}, 900_000);

it('keeps its scrollback through resizes in tmux, and comes back from Ctrl-Z', async () => {
  const world = await createWorld();
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(world.base, 'tmux'), ...args], {
      cwd: world.project,
      env: world.env,
      encoding: 'utf8',
    });
  const text = () => tmux('capture-pane', '-pJ', '-S', '-');
  const enter = async (line, expected) => {
    tmux('send-keys', line, 'Enter');
    await until(() => text().includes(expected));
  };
  tmux('new-session', '-d', '-x', '100', '-y', '30', 'bash --norc');
  onTestFinished(() => void tmux('kill-server'));
  const reply = heldReply();
  world.model.play([reply.step]);
  await enter(`echo earlier-$((1 + 1)); '${process.execPath}' '${BIN}' 'write lines'`, 'Thinking');
  const names = Array.from({ length: 200 }, (_, n) => `line-${n}-end`);
  for (const [n, name] of names.entries()) {
    await reply.write(`${name} ${'word '.repeat(n % 16)}\n`);
    await sleep(10);
    if (n % 40 === 15) tmux('resize-window', '-x', n % 80 === 15 ? '40' : '110', '-y', n % 80 === 15 ? '20' : '35');
  }
  await reply.end();
  await until(() => text().replace(/\s+/g, ' ').includes(TURN_END));
  expect(text().match(/line-\d+-end/g)).toEqual(names);
  expect(text()).toContain('earlier-2');

  tmux('send-keys', 'C-z');
  await until(() => text().includes('Stopped'));
  await enter('fg', 'on this device');
  await enter('/exit', 'Resume with');
}, 60_000);
