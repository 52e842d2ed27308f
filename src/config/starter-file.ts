import { appendFileSync, lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifExists, UsageError } from '../base/errors.ts';
import { PROJECT_FILE } from './load-config.ts';

const STARTER = `# bugbuster's settings for this project. \`bugbuster config show\` lists them all.
# A setting that loosens a limit, names a provider or starts a program waits for \`bugbuster trust\`.

# default_provider: local
# providers:
#   local: {type: openai_compat, base_url: "http://localhost:8080/v1", model: my-model}

# agent:
#   permission_mode: auto-approve   # auto-approve | ask | deny

# security:
#   profile: standard               # standard | strict
#   allowed_hosts: []               # host or host:port that commands may reach

# commands:
#   test: [npm, test]
`;

const IGNORED = [PROJECT_FILE, '.bugbuster/'];

/** Writes a project file unless there is one, and has git ignore it. Says whether it wrote one. */
export function initProjectFile(root: string): boolean {
  const ignoreFile = join(root, '.gitignore');
  if (lstatSync(ignoreFile, { throwIfNoEntry: false })?.isSymbolicLink()) {
    throw new UsageError(`${ignoreFile} is a symbolic link, which git does not read. Replace it with a file.`);
  }
  const rules = ifExists(() => readFileSync(ignoreFile, 'utf8')) ?? '';
  const eol = rules.includes('\r\n') ? '\r\n' : '\n';
  const missing = IGNORED.filter((rule) => !rules.split('\n').some((line) => line.trim() === rule));
  const unfinished = rules !== '' && !rules.endsWith('\n');
  if (missing.length > 0) appendFileSync(ignoreFile, `${unfinished ? eol : ''}${missing.join(eol)}${eol}`);

  if (lstatSync(join(root, PROJECT_FILE), { throwIfNoEntry: false })) return false;
  writeFileSync(join(root, PROJECT_FILE), STARTER, { flag: 'wx' });
  return true;
}
