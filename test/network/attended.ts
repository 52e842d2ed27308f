import { onTestFinished } from 'vitest';
import { loadEnvironment } from '../../src/app/environment.ts';
import { Session } from '../../src/app/session.ts';

/** Plays `steps` in a conversation where each request gets `answer`. */
export async function playAttended(world, steps, answer = { allow: true, scope: 'once' }) {
  const session = new Session(loadEnvironment({ dir: world.project, env: world.env }), { attended: true });
  onTestFinished(() => session.close());
  const [asked, outputs] = [[], []];
  session.subscribe((event) => {
    if (event.type === 'tool.finished') outputs.push(event.output);
    if (event.type !== 'permission.requested') return;
    asked.push(event);
    session.send({ type: 'permission.answer', id: event.id, answer: { ...answer, typed: event.confirmation } });
  });
  world.model.play(steps);
  return { result: await session.run({ prompt: 'Do the task.' }), asked, outputs };
}
