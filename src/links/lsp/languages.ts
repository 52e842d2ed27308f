import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, extname, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { findProgram } from '../../base/find-program.ts';

interface Candidate {
  program: string;
  args: string[];
  /** `initializationOptions` */
  options?: Record<string, unknown>;
  /** For a program that may be on PATH and still be no server. */
  serves?(path: string, env: NodeJS.ProcessEnv): boolean;
}

export interface Language {
  /** The protocol's id for each extension. */
  ids: Record<string, string>;
  /** The files that describe a project to its server. */
  manifests: string[];
  /** Best first. */
  candidates: Candidate[];
}

export interface FoundServer extends Language, Candidate {
  path: string;
}

const STDIO = ['--stdio'];

const LANGUAGES: Language[] = [
  {
    ids: {
      ...{ '.ts': 'typescript', '.mts': 'typescript', '.cts': 'typescript', '.tsx': 'typescriptreact' },
      ...{ '.js': 'javascript', '.mjs': 'javascript', '.cjs': 'javascript', '.jsx': 'javascriptreact' },
    },
    manifests: ['tsconfig.json', 'jsconfig.json', 'package.json'],
    candidates: [
      {
        program: 'typescript-language-server',
        args: STDIO,
        // While the project loads, its second server would answer from the open file alone.
        options: { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: 'never' } },
      },
      { program: 'tsc', args: ['--lsp', ...STDIO], serves: isNativeCompiler },
    ],
  },
  {
    ids: { '.py': 'python', '.pyi': 'python' },
    manifests: ['pyproject.toml', 'setup.py', 'requirements.txt', 'pyrightconfig.json'],
    candidates: [
      { program: 'basedpyright-langserver', args: STDIO },
      { program: 'pyright-langserver', args: STDIO },
      { program: 'pylsp', args: [] },
    ],
  },
  {
    ids: { '.go': 'go' },
    manifests: ['go.mod', 'go.work'],
    candidates: [{ program: 'gopls', args: [], options: { pullDiagnostics: true } }],
  },
  {
    ids: { '.rs': 'rust' },
    manifests: ['Cargo.toml'],
    candidates: [
      {
        program: 'rust-analyzer',
        args: [],
        options: { checkOnSave: false, cargo: { targetDir: '/tmp/target' } },
        serves: isMoreThanRustup,
      },
    ],
  },
];

/** TypeScript's compiler is a language server from version 7. */
function isNativeCompiler(path: string): boolean {
  const manifest = attempt(() => readFileSync(join(realpathSync(path), '../../package.json'), 'utf8'));
  return Number(/"version": *"(\d+)/.exec(manifest ?? '')?.[1]) >= 7;
}

/** rustup puts a `rust-analyzer` on PATH whether or not that component is installed. */
function isMoreThanRustup(path: string, env: NodeJS.ProcessEnv): boolean {
  if (attempt(() => statSync(join(dirname(path), 'rustup')).ino) !== statSync(path).ino) return true;
  const toolchains = join(env.RUSTUP_HOME || join(env.HOME || homedir(), '.rustup'), 'toolchains');
  return (attempt(() => readdirSync(toolchains)) ?? []).some((name) =>
    existsSync(join(toolchains, name, 'bin/rust-analyzer')),
  );
}

/** The first server on PATH for each language. A program in an `untrusted` folder is never one. Nothing is run. */
export function findServers(env: NodeJS.ProcessEnv, untrusted: readonly string[]): FoundServer[] {
  return LANGUAGES.flatMap((language) => {
    for (const candidate of language.candidates) {
      const path = findProgram(candidate.program, env, untrusted);
      if (path && (candidate.serves?.(path, env) ?? true)) return [{ ...language, ...candidate, path }];
    }
    return [];
  });
}

export const isSourceFor = ({ ids }: Language, path: string): boolean => Object.hasOwn(ids, extname(path));

/** Whether one of the folders has a language's manifest or source files at its top. */
export function isUsedIn(language: Language, folders: readonly string[]): boolean {
  const names = folders.flatMap((folder) => attempt(() => readdirSync(folder)) ?? []);
  return names.some((name) => language.manifests.includes(name) || isSourceFor(language, name));
}
