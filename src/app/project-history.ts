import { existsSync } from 'node:fs';
import { messageOf, UsageError } from '../base/errors.ts';
import type { AuditTrail } from '../gate/audit-trail.ts';
import type { History, Rollback } from '../workspace/undo/history.ts';
import { storeFolder } from '../workspace/undo/store.ts';
import { Workspace } from '../workspace/workspace.ts';
import { bareEnvironment, type Environment, loadEnvironment, type Options } from './environment.ts';
import { withTrail } from './own-trail.ts';

/** The turn to be undone may be the one that broke the configuration, so that cannot stand in the way. */
function forgivingEnvironment(options: Options): Environment {
  try {
    return loadEnvironment(options);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return bareEnvironment(options);
  }
}

async function withHistory<T>(environment: Environment, work: (history: History) => T): Promise<T | undefined> {
  if (!existsSync(storeFolder(environment.home, environment.project.root))) return undefined;
  const workspace = new Workspace(environment);
  try {
    await workspace.catchUpOnce();
    workspace.learnSecrets();
    return work(await workspace.history());
  } finally {
    workspace.close();
  }
}

/** The redacted patch of the last turn that changed anything. */
export function lastDiff(options: Options): Promise<string | undefined> {
  const environment = forgivingEnvironment(options);
  return withHistory(environment, (history) => {
    const changes = history.lastChanges();
    return changes && environment.redactor.redact(history.diff(changes));
  });
}

/** Undoes or redoes, on the record. `undefined` where there was nothing to do. */
export async function rollBack(options: Options, kind: 'undo' | 'undo --all' | 'redo'): Promise<Rollback | undefined> {
  const environment = forgivingEnvironment(options);
  return withTrail(environment, (trail) =>
    withHistory(environment, (history) =>
      loggedRollback(kind, trail, () => (kind === 'redo' ? history.redo() : history.undo(kind === 'undo --all'))),
    ),
  );
}

export function loggedRollback(
  name: string,
  trail: AuditTrail,
  work: () => Rollback | undefined,
): Rollback | undefined {
  const record = (result: string, detail: string): void =>
    trail.record({ kind: 'action', name, detail, risk_level: 1, approval: 'user', result });
  record('running', '');
  try {
    const rollback = work();
    record('verified', rollback?.restored.join('\n') ?? 'nothing to do');
    return rollback;
  } catch (error) {
    record('failed', messageOf(error));
    throw error;
  }
}
