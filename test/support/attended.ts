import { loadEnvironment } from '../../src/app/environment.ts';
import { Session } from '../../src/app/session.ts';

/** Plays `steps` in a conversation whose questions get `answers`, in order; any further one gets a no. */
export async function attended(world, steps, answers = [], options = {}) {
  world.model.play(steps);
  const session = new Session(loadEnvironment({ dir: world.project, env: world.env }), { attended: true, ...options });
  const events = [];
  const asked = [];
  session.subscribe((event) => {
    events.push(event);
    if (event.type !== 'permission.requested') return;
    session.send({ type: 'permission.answer', id: event.id, answer: answers[asked.length] ?? { allow: false } });
    asked.push(event);
  });
  try {
    const result = await session.run({ prompt: 'Do the task.' });
    const finished = events.filter(({ type }) => type === 'tool.finished');
    return {
      result,
      events,
      asked,
      finished,
      outputs: finished.map(({ output }) => output),
      statuses: finished.map(({ status }) => status),
    };
  } finally {
    await session.close();
  }
}

export const yes = (scope = 'once', typed = undefined) => ({ allow: true, scope, typed });
