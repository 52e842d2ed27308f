import { isatty } from 'node:tty';
import { loadEnvironment, type Options } from '../../../app/environment.ts';
import type { OwnNode, Share } from '../../../app/nodes/own-node.ts';
import { chosenModel } from '../../../app/status.ts';
import { reachesLan } from '../../../app/web-access.ts';
import { UsageError } from '../../../base/errors.ts';
import type { Proposal } from '../../../gate/action-gate.ts';
import { assertWorkable } from '../../../workspace/project.ts';
import { portFrom } from '../../server/bind.ts';
import { startServer } from '../../server/server.ts';
import { guardAgainstCrashes } from '../crash-guard.ts';
import { print } from '../output.ts';
import { confirm } from '../plain-prompt.ts';
import { note } from '../terminal-text.ts';

async function agree({ summary, preview }: Proposal, allowLan: boolean): Promise<boolean> {
  note([summary, ...preview].join('\n  '));
  if (allowLan) return true;
  if (isatty(0) && isatty(2)) return confirm('Go ahead?');
  note('There is no terminal to ask in. To agree, run the command again with --allow-lan.');
  return false;
}

async function announce(node: OwnNode): Promise<void> {
  const problem = await node.announce();
  note(
    [
      `To use this machine from another, run there: bugbuster nodes trust ${node.name}`,
      `node key: ${node.fingerprint}`,
      ...[...node.tokens].map(([share, token]) => `${share} token: ${token}`),
      ...(problem ? [problem] : []),
    ].join('\n  '),
  );
}

/** Serves until it is told to stop. Standard output holds the address and nothing else. */
export async function serve(
  flags: Options & { port?: string; allowLan?: boolean; share?: Share | 'none' },
): Promise<number> {
  const environment = loadEnvironment(flags);
  const { config, project, home, env } = environment;
  assertWorkable(project, home, env);
  const port = portFrom(flags.port, config.server.port);
  const guard = guardAgainstCrashes(environment);
  // Settings that leave the choice of a provider open are refused here, and not at the first task.
  chosenModel(environment, flags.model);
  const { share = 'model', model } = flags;
  if (flags.share && share !== 'none' && !reachesLan(config.server.host))
    throw new UsageError('--share is for other machines, and server.host is loopback. Set it to 0.0.0.0 first.');
  const server = await startServer(environment, flags, {
    host: config.server.host,
    port,
    guard,
    node: share === 'none' ? undefined : { share, model },
    confirm: (proposal) => agree(proposal, flags.allowLan ?? false),
  });
  // Only the first signal asks. A second one ends the process, and the sandbox with it.
  const stopped = new Promise((stop) => process.once('SIGINT', stop).once('SIGTERM', stop).once('SIGHUP', stop));
  if (server.fingerprint)
    note(`The certificate's SHA-256 fingerprint, to check in the browser:\n${server.fingerprint}`);
  if (server.node) await announce(server.node);
  note(`Serving ${project.root}. Open this address, and keep it to yourself. Ctrl-C stops the server.`);
  print(`${server.url}\n`);
  await stopped;
  await server.close();
  return 0;
}
