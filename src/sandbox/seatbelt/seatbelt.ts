import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { attempt, Failure } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import { type Backend, NoSandbox, type Setting } from '../backend.ts';
import { commandEnvironment } from '../environment.ts';
import { gitSettings } from '../git-settings.ts';
import { ProcessGroups, type Wrap } from '../process-groups.ts';
import { findToolchains, type Toolchains } from '../toolchains/toolchains.ts';
import { foreignPorts } from './listening-ports.ts';
import { SYSTEM, seatbeltProfile } from './profile.ts';

/** By its full path: a program of that name on PATH could be anything. */
const SANDBOX_EXEC = '/usr/bin/sandbox-exec';
/** Exits 0 only if a program starts, and the file `$0`, which no rule opens, can be neither read nor changed. */
const PROBE = '! /bin/cat "$0" && ! (: >> "$0") && /usr/bin/true';

/** Prepares to run each command under a Seatbelt profile of its own, once a trial has shown that the profile holds. */
export async function startSeatbelt(setting: Setting): Promise<Backend> {
  const scratch = realpathSync.native(setting.scratch);
  const toolchains = findToolchains(setting, SYSTEM);
  const [tmp, shared, canary] = [join(scratch, 'tmp'), join(scratch, 'shared'), join(scratch, 'canary')];
  const caches = toolchains.caches.filter(({ servesReadOnly }) => servesReadOnly).map(({ path }) => path);
  const shown = [...toolchains.shown, ...caches];
  const commandHome = makeHome(scratch, toolchains, shown);
  const git = gitSettings(setting, toolchains.userHome, join(shared, 'gitignore'));
  mkdirSync(shared, { recursive: true });
  writeFileSync(join(shared, 'gitconfig'), git.config);
  writeFileSync(join(shared, 'gitignore'), git.ignore);
  writeFileSync(canary, '');

  const wrap: Wrap = ({ argv, ports = [] }, groups) => {
    const { text, paths } = seatbeltProfile({
      confinement: setting.confinement,
      shown,
      hidden: toolchains.hidden,
      scratch: [tmp, commandHome],
      home: realpathSync.native(setting.home),
      shared,
      network: setting.shareNetwork ? 'shared' : { closed: foreignPorts(groups), open: ports },
    });
    return [SANDBOX_EXEC, '-p', text, ...paths.map((path, index) => `-DP${index}=${path}`), '--', ...argv];
  };
  probe(wrap({ argv: ['/bin/bash', '--norc', '-c', PROBE, canary], cwd: '/' }, []));

  const { XDG_CACHE_HOME, GOCACHE, UV_CACHE_DIR, PIP_CACHE_DIR, npm_config_cache, ...env } = {
    ...commandEnvironment(setting.env, setting.passEnv, tmp),
    ...toolchains.env,
  };
  const own = {
    HOME: commandHome,
    GIT_CONFIG_GLOBAL: join(shared, 'gitconfig'),
    GRADLE_USER_HOME: join(commandHome, '.gradle'),
    pnpm_config_store_dir: join(commandHome, 'pnpm-store'),
    // Java's loopback is otherwise an IPv4 address within IPv6, which Seatbelt does not take for localhost.
    JAVA_TOOL_OPTIONS: `-Djava.net.preferIPv4Stack=true "-Djava.io.tmpdir=${tmp}"`,
  };
  return new ProcessGroups({ ...env, ...own }, tmp, wrap);
}

function probe([, ...args]: readonly string[]): void {
  const run = (words: string[]) => spawnSync(SANDBOX_EXEC, words, { cwd: '/', env: {}, timeout: 10_000 });
  const { status, stderr } = run(args);
  if (status === 0) return;
  // Only a machine that cannot run the plainest profile has no sandbox. Any other failure stops the command.
  if (run(['-p', '(version 1)(allow default)', '/usr/bin/true']).status !== 0) {
    throw new NoSandbox(
      'sandbox-exec does not run here. Start bugbuster from a terminal that is not itself sandboxed.',
    );
  }
  throw new Failure(`The sandbox failed its trial run (${String(stderr).trim().slice(-500)}). Please report this.`);
}

/** Seatbelt cannot lay an empty folder over the home folder, so commands get another, with links to what they may use. */
function makeHome(scratch: string, { userHome, links, files }: Toolchains, shown: readonly string[]): string {
  // A new one each time: an earlier command may have left links in the last.
  const home = mkdtempSync(join(scratch, 'home-'));
  const place = (path: string, make: (at: string) => void): void => {
    const at = join(home, relative(userHome, path));
    if (!isInside(userHome, path) || existsSync(at)) return;
    mkdirSync(dirname(at), { recursive: true });
    attempt(() => make(at));
  };
  // Files first, and no link inside another: nothing may be written through a link into the real home folder.
  for (const [path, text] of files) if (!path.endsWith('/pnpm/rc')) place(path, (at) => writeFileSync(at, text));
  const linked = [...shown, ...links.keys()];
  const outermost = linked.filter((path) => !linked.some((outer) => outer !== path && isInside(outer, path)));
  for (const path of outermost) place(path, (at) => symlinkSync(path, at));
  return home;
}
