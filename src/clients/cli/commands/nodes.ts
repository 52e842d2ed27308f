import { isatty } from 'node:tty';
import { bareEnvironment, loadEnvironment, type Options } from '../../../app/environment.ts';
import { withNodes } from '../../../app/nodes/nodes.ts';
import type { TrustClient, TrustRequest } from '../../../app/nodes/trust-node.ts';
import { Declined } from '../../../gate/action-gate.ts';
import { Stop } from '../../../protocol/events.ts';
import { withMachine } from '../action-prompt.ts';
import { askHidden } from '../hidden-prompt.ts';
import { print } from '../output.ts';
import { readPipedInput } from '../piped-input.ts';
import { confirm } from '../plain-prompt.ts';
import { inert, note } from '../terminal-text.ts';
import { printFound } from './discover.ts';

export async function list(flags: Options & { json?: boolean }): Promise<number> {
  const found = await withNodes(bareEnvironment(flags), (nodes) => nodes.list());
  printFound(found, flags.json, 'No node is known. Look for some with: bugbuster discover');
  return 0;
}

export async function trust(target: string, flags: Options & Omit<TrustRequest, 'target'>): Promise<number> {
  const { fingerprint, level, as } = flags;
  const client: TrustClient = {
    signal: new AbortController().signal,
    onProgress() {},
    async confirm({ summary, preview }) {
      note([summary, ...preview].join('\n  '));
      if (fingerprint !== undefined) return true;
      if (isatty(0) && isatty(2)) return confirm('Is that the node key that `bugbuster serve` prints there? Trust it?');
      note('There is no terminal to ask in. To agree, add --fingerprint and the key that `bugbuster serve` prints.');
      return false;
    },
    token: (name, isStored) =>
      isatty(0)
        ? askHidden(`Token that ${name} prints (not shown${isStored ? '; Enter keeps the stored one' : ''}): `)
        : readPipedInput(!isStored),
  };
  const node = await withNodes(loadEnvironment(flags), (nodes) =>
    nodes.trust({ target, fingerprint, level, as }, client),
  );
  print(`${node.name} has the level ${node.level}. Use its model with: bugbuster --provider ${node.name}\n`);
  if (node.project) print(inert(`In ${node.project}, the model can ask it questions.\n`));
  if (node.level === 'administrative') print(`See what it proposes with: bugbuster nodes review ${node.name}\n`);
  return 0;
}

export async function forget(name: string, flags: Options): Promise<number> {
  await withNodes(bareEnvironment(flags), (nodes) => nodes.forget(name));
  print(`Forgot ${name}, with its key and its token.\n`);
  return 0;
}

export async function propose(actions: string[], flags: Options): Promise<number> {
  await withNodes(bareEnvironment(flags), (nodes) => nodes.propose(actions));
  print(`To machines that trust it as administrative, this one now proposes ${actions.join(', ') || 'nothing'}.\n`);
  return 0;
}

/** There is no `--yes`: what a node will propose is not known when the command is typed. */
export function review(name: string, flags: Options): Promise<number> {
  return withMachine(
    flags,
    () => false,
    async (machine, client) => {
      const { actions, ignored } = await withNodes(bareEnvironment(flags), (nodes) =>
        nodes.proposalsOf(name, client.signal),
      );
      print(`${name} proposes ${actions.join(', ') || 'nothing'}.\n`);
      if (ignored > 0) print(`Ignored ${ignored} more: a node may only name an action that takes no argument.\n`);
      if (actions.length > 0 && !client.attended)
        throw new Stop('blocked', 'Each needs your approval, so none was run. Run this command in a terminal.');
      for (const action of actions) {
        const outcome = await machine.run(action, undefined, client).then(
          (changed) => (changed ? 'done, and checked' : 'nothing to do'),
          (error: unknown) => (error instanceof Declined ? 'declined' : Promise.reject(error)),
        );
        print(`${action}: ${outcome}.\n`);
      }
      return 0;
    },
  );
}
