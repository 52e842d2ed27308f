import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { loadEnvironment } from '../../src/app/environment.ts';
import { Session } from '../../src/app/session.ts';
import { answerRequests } from '../../src/clients/terminal/requests.ts';
import { useBubblewrap } from '../commands/bubblewraps.ts';
import { bash, write } from '../support/scripted-model.ts';
import { KEYS } from '../support/terminal.ts';
import { createWorld, until } from '../support/world.ts';
import { lastSent, openTerminal, TURN_END } from './open.ts';

const ASK = { agent: { permission_mode: 'ask' } };

it('is not answered by what was being typed, and remembers a yes until it is revoked', async () => {
  const world = await createWorld({ config: ASK });
  const terminal = await openTerminal(world);
  world.model.play([
    () => {
      terminal.type('y\r');
      return bash('touch one');
    },
    bash('touch two'),
  ]);
  terminal.type('go\r');
  await terminal.sees('Yes, once');
  terminal.type(KEYS.enter);
  await sleep(100);
  expect(world.exists('one')).toBe(false);
  await terminal.enter(KEYS.down + KEYS.down, 'Changed one, two.');
  await terminal.enter('/permissions', 'use the tool bash (this conversation)');
  await terminal.enter('1', 'Revoked');

  world.model.play([bash('touch three'), bash('touch four')]);
  await terminal.enter('more', 'Yes, once');
  await terminal.enter('not that name', 'touch four');
  await terminal.sees('Yes, once');
  expect(lastSent(world)).toContain('The user says: not that name');
  terminal.type(KEYS.esc);
  await terminal.sees('Interrupted.');
  expect(['three', 'four'].map(world.exists)).toEqual([false, false]);
});

it('takes only the typed words for what cannot be undone', async () => {
  const world = await createWorld({
    git: true,
    files: { '.gitignore': 'big\n' },
    untracked: { big: 'x'.repeat(2_000_000) },
    config: { undo: { copy_budget: 1_000_000 } },
  });
  world.model.play([bash('rm big'), bash('rm ./big')]);
  const terminal = await openTerminal(world, ['remove it'], { ready: 'To go on, type: cannot be undone' });
  await terminal.enter('y', 'rm ./big');
  await terminal.sees('To go on');
  expect(world.exists('big')).toBe(true);
  await terminal.enter('cannot be undone', TURN_END);
  expect(terminal.text).toContain('Allowed once.');
});

it('closes when another client answers', async () => {
  const world = await createWorld({ config: ASK });
  const session = new Session(loadEnvironment({ dir: world.project, env: world.env }), { attended: true });
  onTestFinished(() => session.close());
  const shown = [];
  const ask = (_, signal) =>
    new Promise((resolve) => shown.push(signal) && signal.addEventListener('abort', () => resolve()));
  session.subscribe(answerRequests(session, { ask }));
  world.model.play([write('a', 'x')]);
  const result = session.run({ prompt: 'Go.' });
  await until(() => shown.length > 0);
  const { id } = session.events().at(-1);
  session.send({ type: 'permission.answer', id, answer: { allow: true, scope: 'once' } });
  expect(await result).toMatchObject({ outcome: 'done', changed: ['a'] });
  expect(shown[0].aborted).toBe(true);
});

it('asks for trust only where the project needs it, and says when there is no sandbox', async () => {
  const world = await createWorld({ files: { 'bugbuster.yaml': 'security: {allowed_hosts: [example.test]}\n' } });
  expect(await world.run([], { input: 'y\n' })).toMatchObject({ code: 2, stderr: /not trusted/ });
  const refusing = await openTerminal(world, [], { ready: 'Trust it?' });
  refusing.type('n\r');
  expect((await refusing.ended).code).toBe(2);
  const trusting = await openTerminal(world, [], { ready: 'Trust it?' });
  await trusting.enter('y', 'sandboxed');

  rmSync(world.path('bugbuster.yaml'));
  useBubblewrap(world, 'that exits 1');
  const bare = await openTerminal(world, [], { ready: '· no sandbox' });
  expect(bare.text).toContain('each command needs your approval');
});
