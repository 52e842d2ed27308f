import { explainStorageError, Failure, messageOf } from '../../base/errors.ts';
import type { Finding } from '../../protocol/findings.ts';
import { environmentOf, type Options, placesOf } from '../environment.ts';
import { withTrail } from '../own-trail.ts';
import { checkAuditChain } from './audit.ts';
import type { Examination } from './examination.ts';
import { finding, wordsOf } from './finding.ts';
import { checkMcpServers } from './mcp.ts';
import { checkProviders } from './providers.ts';
import { checkDisks, checkKeyring, checkMemory } from './resources.ts';
import { checkSandbox } from './sandbox.ts';
import { checkSettings } from './settings.ts';

type Found = Finding | Finding[];

/** The checks that start a program or open a connection, which none may do off the record. */
const ON_RECORD: Record<string, (examination: Examination) => Promise<Found>> = {
  sandbox: checkSandbox,
  provider: checkProviders,
  mcp: checkMcpServers,
};

/** One check that fails must not cost the others. */
async function guarded(subject: string, check: () => Promise<Found> | Found): Promise<Finding[]> {
  try {
    return [await check()].flat();
  } catch (error) {
    const message = (error instanceof Failure ? undefined : explainStorageError(error)) ?? messageOf(error);
    return [finding(subject, 'broken', { ...wordsOf(message), inferred: 'The check could not be finished.' })];
  }
}

/** Looks at everything that a task depends on. It needs no model, and changes neither a project nor the system. */
export async function diagnose(options: Options, signal: AbortSignal): Promise<Finding[]> {
  const places = placesOf(options);
  const [settings, loaded] = checkSettings(places);
  const environment = environmentOf(places, loaded);
  const { home, project, config, redactor } = environment;
  // Both come before this run has written anything.
  const disks = await guarded('disk', () => checkDisks(home, project.root));
  const chain = await guarded('audit log', () => checkAuditChain(home));

  const onRecord = await guarded(Object.keys(ON_RECORD).join(', '), () =>
    withTrail(environment, async (trail) => {
      trail.record({ kind: 'action', name: 'doctor', risk_level: 0, approval: 'user', result: 'started', detail: '' });
      const examination = { ...environment, trail, signal, model: options.model };
      const checks = Object.entries(ON_RECORD).map(([subject, check]) => guarded(subject, () => check(examination)));
      return (await Promise.all(checks)).flat();
    }),
  );
  const providers = [...new Set([config.default_provider, ...Object.keys(config.providers)])];
  const keyring = await guarded('keyring', () => checkKeyring(home, providers));
  signal.throwIfAborted();
  return redactor.redactAll([settings, ...onRecord, checkMemory(), ...disks, ...keyring, ...chain]);
}
