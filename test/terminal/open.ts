import { onTestFinished } from 'vitest';
import { sse } from '../support/scripted-model.ts';
import { PseudoTerminal } from '../support/terminal.ts';
import { BIN } from '../support/world.ts';

export const TURN_END = 'Nothing left this machine.';

/** Starts the binary in a pseudo-terminal, and waits until it shows `ready`. */
export async function openTerminal(world, args = [], { env = {}, ready = 'sandboxed', under = [], ...options } = {}) {
  const terminal = new PseudoTerminal([...under, process.execPath, BIN, ...args], {
    cwd: world.project,
    env: { ...world.env, ...env },
    ...options,
  });
  onTestFinished(() => terminal.close());
  await terminal.sees(ready);
  return terminal;
}

/** A step whose reply the test writes piece by piece. */
export function heldReply() {
  let open = (_response) => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  const chunk = (delta, finish_reason = null) => sse({ choices: [{ index: 0, delta, finish_reason }] });
  return {
    step: (_, response) => void open(response.writeHead(200, { 'content-type': 'text/event-stream' })),
    write: async (content, field = 'content') => (await opened).write(chunk({ [field]: content })),
    end: async () => (await opened).end(chunk({}, 'stop') + sse('[DONE]')),
  };
}

/** What the model was last sent. */
export const lastSent = (world) => JSON.stringify(world.model.requests.at(-1).messages);
