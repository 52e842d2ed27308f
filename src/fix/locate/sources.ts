import { basename, dirname, extname, resolve } from 'node:path';
import { Refusal } from '../../base/errors.ts';
import { loadFile } from '../../workspace/text/disk.ts';
import { findFiles } from '../../workspace/text/find-files.ts';
import { asText } from '../../workspace/text/text-file.ts';
import type { FixContext } from '../context.ts';
import type { TestFiles } from '../proof/test-files.ts';
import { type Definition, definitionsIn, namesIn } from './blocks.ts';

export interface SourceFile {
  path: string;
  /** As the model should see it. */
  name: string;
  /** Redacted. */
  lines: string[];
  definitions: Definition[];
}

const CODE = '*.{js,mjs,cjs,jsx,ts,mts,cts,tsx,py,go,rs,java,kt,c,cc,cpp,h,cs,rb,php,sh}';
const MAX_LISTED = 20_000;
const MAX_FILE_BYTES = 256 * 1024;
const IMPORT = /^.*\b(?:import|require|from|use|mod|include)\b.*$/gm;

const stemOf = (path: string): string => basename(path, extname(path));

/** The project's code files, each read when it is first needed. Use it only inside a call that the gate allowed. */
export class Sources {
  readonly tests: string[];
  readonly code: string[];
  readonly #context: FixContext;
  readonly #read = new Map<string, SourceFile | undefined>();

  static async list(context: FixContext, files: TestFiles): Promise<Sources> {
    const query = { glob: CODE, pattern: undefined, maxFileSize: MAX_FILE_BYTES, most: MAX_LISTED };
    const { access } = context.workspace;
    const { cwd, readable } = access.bounds;
    const folders = readable.some((top) => `${cwd}/`.startsWith(`${top}/`)) ? [cwd] : readable;
    const found = await Promise.all(folders.map((folder) => findFiles(access, { ...query, folder }, context.signal)));
    return new Sources(
      context,
      found.flatMap(({ paths }) => paths),
      files,
    );
  }

  private constructor(context: FixContext, paths: string[], files: TestFiles) {
    this.#context = context;
    this.tests = paths.filter((path) => files.roleOf(path) === 'test');
    this.code = paths.filter((path) => files.roleOf(path) === 'source');
  }

  /** `undefined` for a file that is missing, secret, out of bounds, binary or over 256 KB. */
  get(given: string): SourceFile | undefined {
    const path = resolve(this.#context.commands.cwd, given);
    if (!this.#read.has(path)) this.#read.set(path, this.#load(path));
    return this.#read.get(path);
  }

  /** The source files that a file's imports name, and those of its own package where that needs no import. */
  importedBy(file: SourceFile): string[] {
    const imports = (file.lines.join('\n').match(IMPORT) ?? []).join('\n');
    const words = new Set([...(imports.match(/[\p{IDC}-]+/gu) ?? []), ...namesIn(imports)]);
    const used = file.path.endsWith('.java') ? namesIn(file.lines.join('\n')) : words;
    return this.code.filter((path) => {
      const folder = dirname(path);
      if (path.endsWith('.go')) return folder === dirname(file.path) || words.has(basename(folder));
      const isEntry = /^(?:index|__init__|mod|lib)$/.test(stemOf(path));
      return used.has(stemOf(path)) || (isEntry && words.has(basename(folder)));
    });
  }

  namesRead(): string[] {
    return [...this.#read.values()].flatMap((file) => (file ? [file.name] : []));
  }

  #load(given: string): SourceFile | undefined {
    const { workspace, commands, config } = this.#context;
    try {
      const path = workspace.access.resolve(given, 'read');
      const stored = loadFile(path, given, Math.min(MAX_FILE_BYTES, config.tools.max_file_size));
      const text = stored && asText(stored.bytes)?.text;
      if (text === undefined) return undefined;
      const lines = commands.redactor.redactLines(text).split('\n');
      return { path, name: workspace.access.display(path), lines, definitions: definitionsIn(lines) };
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }
}
