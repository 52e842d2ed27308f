import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifExists } from '../base/errors.ts';
import { hostGit } from '../base/host-git.ts';
import { fromRaw, type RawPath, toRaw } from '../base/raw-path.ts';
import type { Setting } from './backend.ts';

/** The user's own git settings can hold tokens and name programs, so only these are carried into the sandbox. */
const CARRIED = String.raw`^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|pull\.rebase)$`;

export interface GitSettings {
  /** The contents of a global git configuration. */
  config: string;
  /** The contents of the ignore file that it names. */
  ignore: Buffer;
}

/** Lets git commit under the user's name, and keeps `git add -A` from staging a mask. */
export function gitSettings({ env, root, confinement }: Setting, userHome: string, ignorePath: string): GitSettings {
  const folder = join(env.XDG_CONFIG_HOME ?? join(userHome, '.config'), 'git');
  const configured = [env.GIT_CONFIG_GLOBAL ?? join(userHome, '.gitconfig'), join(folder, 'config')].some(existsSync);
  const git = hostGit(env, confinement.writable.map(fromRaw));
  const listed = configured && git(['config', '--global', '--includes', '-z', '--get-regexp', CARRIED], { cwd: root });
  const settings = new Map<string, string>();
  for (const [, key = '', value = ''] of (listed || '').toString().matchAll(/([^\n\0]+)\n([^\0]*)\0/g)) {
    settings.set(key, value);
  }

  const ownIgnore = settings.get('core.excludesfile')?.replace(/^~/, () => userHome) ?? join(folder, 'ignore');
  const masks = confinement.masks.map(({ path }) => ignoreLines(path, toRaw(root)));
  settings.set('core.excludesfile', ignorePath);
  // A collection in the background would be cut off when the command that started it ends.
  settings.set('gc.auto', '0').set('maintenance.auto', 'false');
  // The user's other worktrees are out of sight, and would be taken for deleted ones.
  settings.set('gc.worktreePruneExpire', 'never');

  const lines = [...settings].map(([key, value]) => `[${key.replace('.', ']\n\t')} = ${JSON.stringify(value)}\n`);
  const ignore = `${ifExists(() => readFileSync(ownIgnore, 'latin1')) ?? ''}\n${masks.join('')}`;
  return { config: lines.join(''), ignore: Buffer.from(ignore, 'latin1') };
}

/** The path from each folder above it, since any of them may be the top of a repository. */
function ignoreLines(path: RawPath, root: RawPath): string {
  const parts = path.slice(root.length + 1).split('/');
  const escaped = parts.map((part) => part.replace(/[\\*?[\] ]/g, '\\$&').replace(/[\r\n]/g, '?'));
  return escaped.map((_, from) => `/${escaped.slice(from).join('/')}\n`).join('');
}
