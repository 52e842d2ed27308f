import { expect, it, onTestFinished } from 'vitest';
import { loadEnvironment } from '../../src/app/environment.ts';
import { Session } from '../../src/app/session.ts';
import { bash, call, calls, read, say, write } from '../support/scripted-model.ts';
import { createWorld, until } from '../support/world.ts';

async function open(options = {}) {
  const world = await createWorld(options);
  const session = new Session(loadEnvironment({ dir: world.project, env: world.env }), {
    attended: true,
    interactive: true,
  });
  onTestFinished(() => session.close());
  const turn = (prompt, steps, more = {}) => {
    world.model.play(steps);
    return session.run({ prompt, ...more });
  };
  const sent = () =>
    world.model.requests
      .at(-1)
      .messages.map(({ content }) => content)
      .join('\n');
  return { world, session, turn, sent };
}

it('shows the model what was typed while it worked, also after its last reply', async () => {
  const { session, turn, sent } = await open();
  const typing = (text, step) => () => {
    session.send({ type: 'steer', text });
    return step;
  };
  await turn('Go.', [typing('Use tabs.', write('a', 'x')), typing('And more.', say('Finished.'))]);
  expect(sent()).toMatch(/<\/untrusted>\nUse tabs\.\nFinished\.\nAnd more\.$/);
});

it("gives the model the user's answer as the user's words", async () => {
  const { session, turn, sent } = await open();
  session.subscribe(
    ({ type, id }) => type === 'question.asked' && session.send({ type: 'question.answer', id, text: 'Blue.' }),
  );
  await turn('Go.', [call('ask_user', { question: 'Which colour?' })]);
  expect(sent()).toMatch(/The user says: Blue\.$/);
});

it('only reads while it plans', async () => {
  const { world, turn } = await open({ files: { a: 'x' } });
  expect((await turn('Plan.', [read('a'), write('a', 'y'), bash('touch b')], { readOnly: true })).changed).toEqual([]);
  await turn('Do it.', [write('a', 'y')]);
  expect(world.read('a')).toBe('y');
});

it('undoes one file or one turn, and tells the model', async () => {
  const { world, session, turn, sent } = await open();
  await turn('One.', [calls(write('a', '1'), write('b', '1'))]);
  await turn('Two.', [bash('echo 2 > c')]);
  expect(await session.review.diff(1)).toContain('b/b');
  await session.review.undo({ turn: 1, path: 'b' });
  expect((await session.review.turns()).map(({ changed }) => changed)).toEqual([['a'], ['c']]);
  await session.review.redo();
  await session.review.undo({ turn: 1 });
  expect(['a', 'b', 'c'].map(world.exists)).toEqual([false, false, true]);
  await turn('Three.', []);
  expect(sent()).toContain('The user reverted your changes to:\n<untrusted>\na\nb\n');
});

it('rewinds the files and the conversation together, for later processes too', async () => {
  const { world, session, turn, sent } = await open();
  for (const name of ['first', 'second', 'third']) await turn(`Make ${name}.`, [write(name, 'x')]);
  await session.review.rewind(2);
  await turn('Instead.', []);
  expect(['first', 'second', 'third'].map(world.exists)).toEqual([true, false, false]);
  expect(sent()).toMatch(/Make first\.[\s\S]*Done\.\nInstead\.$/);
  expect((await session.review.turns()).map(({ turn }) => turn)).toEqual([1, 4]);
  expect(JSON.stringify((await session.context()).messages)).not.toContain('second');
});

it("keeps a background job still between turns, so that the user's changes stay the user's", async () => {
  const { world, session, turn } = await open();
  await turn('Start.', [bash('until [ -e go ]; do sleep 0.01; done; touch job; sleep 60', { background: true })]);
  world.write({ go: '' });
  await new Promise((resolve) => setTimeout(resolve, 100));
  expect(world.exists('job')).toBe(false);
  const result = await turn('Wait.', [() => until(() => world.exists('job')).then(() => say('Seen.'))]);
  expect(result.changed).toEqual(['job']);
  await session.review.undo({ all: true });
  expect([world.exists('go'), world.exists('job')]).toEqual([true, false]);
});
