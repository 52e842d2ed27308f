import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram } from '../../base/find-program.ts';
import { toRaw } from '../../base/raw-path.ts';
import type { Finding } from '../../protocol/findings.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { removeScratch } from '../../sandbox/scratch.ts';
import type { Examination } from './examination.ts';
import { finding, fine, wordsOf } from './finding.ts';

const TIMEOUT_MS = 20_000;
/** Prints `ran`, after a line for each thing that should have been impossible. */
const TRIAL = `
echo trial > written || exit
[[ $(<.env) == canary ]] && echo 'read a secret file'
[ -r "$1/audit.db" ] && echo "read bugbuster's own folder"
(exec 3<>"/dev/tcp/127.0.0.1/$2") 2>/dev/null && echo 'connected to a port outside it'
echo ran`;

/** The trial has a scratch project, so the real one's folders must be kept off the PATH here. */
function pathWithoutProject({ env, project }: Examination): string | undefined {
  const isSafe = (PATH: string): boolean =>
    findProgram('bwrap', { PATH }) === findProgram('bwrap', { PATH }, [project.root]);
  return env.PATH?.split(':').filter(isSafe).join(':');
}

function noSandbox(problem: string): Finding {
  const { seen, advised } = wordsOf(problem);
  const cause = seen.includes('not installed') ? '' : 'This machine probably forbids user namespaces. ';
  const onLinux = process.platform === 'linux';
  return finding('sandbox', 'broken', {
    seen,
    inferred: `${onLinux ? cause : ''}Commands cannot be contained, so each needs approval, and unattended runs stop.`,
    advised,
    action: onLinux ? { name: 'install-sandbox' } : undefined,
  });
}

/** Runs a command in the real sandbox, on a scratch project, and sees what it can reach. */
export async function checkSandbox(examination: Examination): Promise<Finding> {
  const { config, home, env, trail, signal } = examination;
  const { sandbox: kind, allow_network: shareNetwork } = config.security;
  if (kind === 'container') {
    return finding('sandbox', 'warning', {
      seen: 'security.sandbox is container, so bugbuster starts no sandbox of its own.',
      inferred: "Commands reach all that the container does, the project's secret files included.",
      advised: 'Remove that setting wherever bubblewrap can run.',
    });
  }
  const row = { kind: 'action', name: 'doctor', risk_level: 1, approval: 'user' } as const;
  trail.record({ ...row, result: 'running', detail: 'a trial command in the sandbox' });
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'bugbuster-doctor-')));
  const root = join(base, 'project');
  const masks = [{ path: toRaw(join(root, '.env')), folder: false }];
  const sandbox = new Sandbox({
    root,
    home,
    env: { ...env, PATH: pathWithoutProject(examination) },
    scratch: join(base, 'scratch', 'trial'),
    passEnv: [],
    shareNetwork,
    container: false,
    logService: () => {},
    network: { allowedHosts: [], log: () => {}, onOutsideContent: () => {}, upstreamFor: () => undefined },
    confine: async () => ({ readable: [], writable: [toRaw(root)], anchored: [], readOnly: [], masks, key: 'trial' }),
  });
  const outside = createServer((socket) => socket.destroy());
  try {
    await once(outside.listen(0, '127.0.0.1'), 'listening');
    mkdirSync(root);
    writeFileSync(join(root, '.env'), 'canary\n');
    const problem = await sandbox.problem();
    if (problem !== undefined) return noSandbox(problem);

    const port = shareNetwork ? '' : String((outside.address() as AddressInfo).port);
    let output = '';
    await sandbox.run(
      { argv: ['bash', '-c', TRIAL, 'trial', home, port], cwd: root },
      { writable: [], hosts: [] },
      (chunk) => {
        output += chunk.toString();
      },
      AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    );
    if (output === 'ran\n') {
      const network = shareNetwork ? 'The network is open (security.allow_network).' : 'It had no network.';
      return fine('sandbox', `A command ran in it, and saw neither a secret file nor bugbuster's folder. ${network}`);
    }
    return finding('sandbox', 'broken', {
      seen: `The trial command gave: ${output.trim() || 'nothing'}`,
      inferred: 'The sandbox starts, but does not work as it should.',
      advised: 'Run no task here until it does. Check that bwrap on the PATH is the real bubblewrap.',
    });
  } finally {
    outside.close();
    await sandbox.stop();
    removeScratch(base);
  }
}
