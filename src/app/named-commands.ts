import { basename, join, resolve } from 'node:path';
import { messageOf } from '../base/errors.ts';
import type { Config } from '../config/schema.ts';
import { resolveVariables } from '../config/variables.ts';
import { detectCommands } from '../fix/project-commands.ts';
import type { NamedCommand } from '../tools/run-command.ts';
import { entryFor, isOneOf, readArguments } from '../tools/shell/options.ts';
import type { Project } from '../workspace/project.ts';

export interface NamedCommands {
  byName: Map<string, NamedCommand>;
  /** The files that decide what they run. Some may not exist yet. */
  definedIn: string[];
}

/** The files from which a program takes what to run. */
const READS = {
  'npm npx pnpm yarn bun': 'package.json .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs pnpm-workspace.yaml bunfig.toml',
  make: 'GNUmakefile makefile Makefile',
  just: 'justfile Justfile .justfile',
  task: 'Taskfile.yml Taskfile.yaml',
  rake: 'Rakefile',
  cargo: 'Cargo.toml .cargo/config.toml',
  go: 'go.mod',
  'mvn mvnw': 'pom.xml .mvn',
  'gradle gradlew': 'build.gradle build.gradle.kts settings.gradle settings.gradle.kts gradle/wrapper',
  'pytest tox nox uv poetry': 'pyproject.toml pytest.ini tox.ini setup.cfg noxfile.py',
  deno: 'deno.json deno.jsonc',
  composer: 'composer.json',
};
const INTERPRETERS = 'sh bash dash zsh node tsx ts-node bun python ruby perl php';
const NAMING_A_FILE = '-f -r --config --file --import --require';

/** What `run_command` offers: the configured commands over the detected ones. Nothing where it is not offered. */
export function namedCommands(
  config: Config,
  { root, cwd }: Project,
  env: NodeJS.ProcessEnv,
): NamedCommands | undefined {
  const configured = Object.entries(config.commands);
  if (config.security.profile !== 'strict' && configured.length === 0) return undefined;
  const byName = new Map<string, NamedCommand & { definedIn: string[] }>();
  for (const folder of new Set([root, cwd]))
    for (const [name, command] of Object.entries(detectCommands(folder))) byName.set(name, { ...command, cwd: folder });
  for (const [name, written] of configured) {
    try {
      const argv = resolveVariables(written, `commands.${name}`, env);
      byName.set(name, { argv, cwd: root, definedIn: filesBehind(argv, root) });
    } catch (error) {
      byName.set(name, { argv: written, cwd: root, definedIn: filesBehind(written, root), problem: messageOf(error) });
    }
  }
  // A new package.json would define the commands of the next conversation.
  const manifests = [root, cwd].map((folder) => join(folder, 'package.json'));
  return {
    byName,
    definedIn: [...new Set([...manifests, ...[...byName.values()].flatMap(({ definedIn }) => definedIn)])],
  };
}

/** The files behind the hooks that can refuse a call, which the model could otherwise rewrite to let it pass. */
export function hookScripts({ hooks }: Config, root: string): string[] {
  return Object.values(hooks).flatMap(({ when, command }) => (when === 'before' ? filesBehind(command, root) : []));
}

/** Every word is tried as a program, since one may start another, as in `uv run python check.py`. */
function filesBehind(argv: readonly string[], root: string): string[] {
  const words = argv.flatMap((word, index) => (argv[index - 1] === '-c' ? word.split(/[\s;&|]+/) : word));
  const files = words.flatMap((word, index) => {
    const program = basename(word).replace(/^python[\d.]+$/, 'python');
    const { operands, has } = readArguments(words.slice(index + 1), NAMING_A_FILE, true);
    const script = isOneOf(INTERPRETERS, program) && !has('-e -m --test') ? operands.slice(0, 1) : [];
    const runs = (index === 0 && word.includes('/')) || word.endsWith('.sh') ? [word] : [];
    return [...runs, ...script, ...(entryFor(READS, program)?.split(' ') ?? [])];
  });
  const named = readArguments(words, NAMING_A_FILE)
    .values(NAMING_A_FILE)
    .filter((word) => /\.\w+$|file$/.test(word));
  return [...files, ...named].map((file) => resolve(root, file)).filter((path) => path.startsWith(`${root}/`));
}
