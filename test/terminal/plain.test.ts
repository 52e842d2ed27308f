import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { QUIET_MS } from '../../src/clients/terminal/view.ts';
import { say, write } from '../support/scripted-model.ts';
import { createWorld, writeFiles } from '../support/world.ts';
import { lastSent, openTerminal, TURN_END } from './open.ts';

it.each([
  [['--plain'], {}],
  [[], { TERM: 'dumb' }],
])('writes whole lines and no escape code with %j %j', async (args, env) => {
  const world = await createWorld();
  world.model.play([write('.envrc', 'x'), say('All **done**.')]);
  const terminal = await openTerminal(world, args, { env, ready: '\n>' });
  await terminal.enter('first\r/exit', 'y: Yes, once');
  await sleep(QUIET_MS);
  await terminal.enter('y', TURN_END);
  terminal.type('\x04');
  expect(await terminal.ended).toEqual({ code: 0, restored: true });
  expect(terminal.text).toMatch(/Model: scripted, location: device[\s\S]*Reply: All \*\*done\*\*\./);
  expect(terminal.raw).toMatch(/^[ -~\r\n]*$/);
  expect(lastSent(world)).toContain('first\\n/exit');
});

it('takes piped lines one at a time, and lets none of them approve', async () => {
  const world = await createWorld();
  world.model.play([write('a', 'x'), say('Made.'), write('.envrc', 'x')]);
  const { code, stdout } = await world.run([], { input: 'make it\n/undo\nnow this\n' });
  expect(stdout).toMatch(/Changed a\.[\s\S]*Undid: make it[\s\S]*Blocked: Approval is needed/);
  expect([code, world.exists('a'), world.exists('.envrc')]).toEqual([4, false, false]);
});

it('takes what is piped as data where there is a prompt', async () => {
  const world = await createWorld();
  expect((await world.run(['review this'], { input: '!touch a\n' })).code).toBe(0);
  expect(lastSent(world)).toContain('review this\\n\\n<untrusted>\\n!touch a');
});

it('suggests a command for a mistyped one, and refuses flags that a command would not heed', async () => {
  const world = await createWorld();
  expect(await world.run(['udno'])).toMatchObject({ code: 2, stderr: expect.stringContaining('bugbuster undo') });
  expect((await world.run(['sesions', 'list'])).stderr).toContain('bugbuster sessions list');
  expect(await world.run(['undo', '--session', 'x'])).toMatchObject({ code: 2, stderr: /unknown option/ });
  expect(world.model.requests).toEqual([]);
  expect((await world.run(['find', 'the', 'bug'])).code).toBe(0);
});

it('completes commands, flags and their values in bash', async () => {
  const world = await createWorld();
  writeFiles(world.base, { script: (await world.run(['completions', 'bash'])).stdout });
  const completed = (...words) =>
    world.sh(
      `. ../script; COMP_WORDS=(bugbuster ${words.join(' ')}); COMP_CWORD=${words.length}; _bugbuster; echo "\${COMPREPLY[@]}"`,
    );
  expect(completed('und')).toBe('undo\n');
  expect(completed('--dir', 'x', 'audit', 'list', '--ex')).toBe('--external\n');
  expect(completed('--profile', 'st')).toBe('standard strict\n');
});
