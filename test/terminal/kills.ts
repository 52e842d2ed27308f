import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { bash, say, write } from '../support/scripted-model.ts';
import { createWorld, until } from '../support/world.ts';
import { openTerminal, TURN_END } from './open.ts';

const STEPS = 400;
const LATEST_KILL_MS = 400;

/**
 * Kills the terminal again and again while it works on one conversation, and resumes that each time. A step counts as
 * finished once the model has been sent its result. Gives how many did.
 */
export async function killAtRandom(kills) {
  const world = await createWorld({ config: { provider: { context_window: 50_000_000 } } });
  const finished = new Set();
  const done = (body) =>
    body.messages.flatMap(({ role, content }) => (role === 'tool' && content.match(/step-\d+-\d+/)) || []);
  const assertWhole = (body) => {
    const sent = new Set(done(body));
    expect([...finished].filter((step) => !sent.has(step))).toEqual([]);
    const calls = body.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
    expect(body.messages.flatMap(({ tool_call_id = [] }) => tool_call_id)).toEqual(calls);
  };
  await world.exec([]);

  for (let round = 0; round <= kills; round++) {
    const requests = [];
    const step = (n) => (body) => {
      requests[Math.min(n, 1)] = body;
      world.model.requests.length = 0;
      const name = `step-${round}-${n}`;
      return n % 2 ? write(`files/${name}`, name) : bash(`echo ${name} | tee -a log`);
    };
    world.model.play(round < kills ? Array.from({ length: STEPS }, (_, n) => step(n)) : [say('The end.')]);
    const terminal = await openTerminal(world, ['--continue', `round ${round}`], { ready: '' });
    if (round === kills) {
      await terminal.sees(new RegExp(`The end\\.\\s+.*${TURN_END}`));
      assertWhole(world.model.requests[0]);
      break;
    }
    // One kill in five falls within the start, where a conversation is opened and mended.
    const early = round % 5 === 4;
    await until(() => (early ? terminal.pid : requests.length > (round === 0 ? 1 : 0)));
    await sleep(Math.random() * LATEST_KILL_MS);
    await terminal.close();
    if (requests.length === 0) continue;
    assertWhole(requests[0]);
    for (const name of done(requests.at(-1))) finished.add(name);
  }

  const logged = world.read('log').trim().split('\n');
  expect(new Set(logged).size).toBe(logged.length);
  expect([...finished].filter((name) => !logged.includes(name) && !world.exists(`files/${name}`))).toEqual([]);
  expect((await world.run(['audit', 'verify'])).code).toBe(0);
  return finished.size;
}
