import { existsSync, readFileSync } from 'node:fs';
import { Failure, ifExists } from '../base/errors.ts';
import { bubblewrapComplaint } from '../sandbox/bubblewrap/bubblewrap.ts';
import type { Action, ActionContext, Plan, ProgramStep } from './action.ts';
import { asRoot, type Host, hostOf } from './as-root.ts';
import PACKAGE_MANAGERS from './package-managers.json';

/** The facts that decide how a machine gets a sandbox. */
export interface SandboxHost extends Host {
  /** AppArmor keeps user namespaces from programs without a profile, and bubblewrap has none: Ubuntu 24.04. */
  lacksProfile: boolean;
}

const RESTRICTION = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';
// AppArmor's own profile gives bubblewrap the namespaces and withholds their capabilities from what it starts. The
// often advised `flags=(unconfined)` profile would lift the restriction for every program on the machine.
const PROFILE_SOURCE = '/usr/share/apparmor/extra-profiles/bwrap-userns-restrict';
const PROFILE = '/etc/apparmor.d/bwrap-userns-restrict';

const NO_NAMESPACES =
  'This machine does not let it make user namespaces, as in a default Docker container. Allow those, or set ' +
  '`security.sandbox: container` in ~/.bugbuster/config.yaml to accept the container as the sandbox.';

export function installSandbox(context: ActionContext): Action {
  const host = hostOf(context);
  const { find } = host;
  const check = (): string | undefined => {
    const program = find('bwrap');
    if (!program) return 'bubblewrap (bwrap) is not on the PATH. Install it, or add its folder to the PATH.';
    const complaint = bubblewrapComplaint(program, false, false);
    return complaint && `bubblewrap is installed, but cannot start (${complaint}). ${NO_NAMESPACES}`;
  };
  return {
    name: 'install-sandbox',
    level: 2,
    check,
    plan() {
      if (process.platform !== 'linux') throw new Failure('The sandbox needs Linux. On Windows, use WSL 2.');
      const problem = check();
      if (problem === undefined) return undefined;
      const restricted = ifExists(() => readFileSync(RESTRICTION, 'utf8').trim()) === '1';
      const lacksProfile = restricted && !existsSync(PROFILE);
      if (find('bwrap') && !lacksProfile) throw new Failure(problem);
      return sandboxPlan({ ...host, lacksProfile });
    },
  };
}

export function sandboxPlan({ lacksProfile, ...host }: SandboxHost): Plan {
  const { find } = host;
  const packages = [...(find('bwrap') ? [] : ['bubblewrap']), ...(lacksProfile ? ['apparmor-profiles'] : [])];
  const [manager] = PACKAGE_MANAGERS.flatMap((entry) => {
    const path = find(entry.program);
    return path ? [{ ...entry, path }] : [];
  });
  if (!manager) {
    const known = PACKAGE_MANAGERS.map(({ program }) => program).join(', ');
    throw new Failure(`The sandbox needs ${packages.join(' and ')}, and none of ${known} is here. Install it by hand.`);
  }
  const steps: ProgramStep[] = [
    // One dead third-party source fails the refresh, and need not stop the install.
    ...(manager.refresh ? [{ argv: [manager.path, ...manager.refresh] as const, mayFail: true }] : []),
    { argv: [manager.path, ...manager.install, ...packages] },
  ];
  if (lacksProfile) {
    steps.push(
      { argv: ['/usr/bin/install', '-m', '644', PROFILE_SOURCE, PROFILE] },
      { argv: ['/usr/sbin/apparmor_parser', '--replace', PROFILE] },
    );
  }
  return {
    summary: lacksProfile
      ? 'Set up the sandbox: bubblewrap, and its AppArmor profile, which then holds for every use of bubblewrap'
      : 'Install the sandbox (the system package bubblewrap)',
    destination: `the package sources of ${manager.program}`,
    system: true,
    steps: asRoot(steps, host, 'Installing the sandbox'),
  };
}
