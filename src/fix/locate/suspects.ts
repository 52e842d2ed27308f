import { basename } from 'node:path';
import type { FixContext } from '../context.ts';
import { ownRead } from '../own-calls.ts';
import type { TestFiles } from '../proof/test-files.ts';
import type { TestResult } from '../runners/runner.ts';
import { type TestRun, withStatus } from '../suite.ts';
import { blockAt, type Definition, namesIn } from './blocks.ts';
import { framesIn } from './frames.ts';
import { type SourceFile, Sources } from './sources.ts';

export interface Suspect extends Definition {
  file: SourceFile;
}

/** One failure, with the code that may be its cause. */
export interface Lead {
  failure: TestResult;
  test?: { file: SourceFile; text: string };
  /** The likeliest first. */
  suspects: Suspect[];
  /** The source files that its trace or its test's imports name. */
  files: SourceFile[];
}

const MAX_FAILURES = 12;
const MAX_PASSING = 200;
const MAX_FILES = 150;
const MAX_CALL_DEPTH = 4;
const MAX_TEST_LINES = 60;

/** Finds the code behind failures with no model. The failure that involves the least code comes first. */
export function locate(context: FixContext, files: TestFiles, run: TestRun, failing: TestResult[]): Promise<Lead[]> {
  return ownRead(context, 'the failing tests and the code that they use', async () => {
    const sources = await Sources.list(context, files);
    const leads = new Locator(sources).leads(failing.slice(0, MAX_FAILURES), withStatus(run, 'passed'));
    return [leads, `Read ${sources.namesRead().join(', ')}`];
  });
}

class Locator {
  readonly #sources: Sources;
  readonly #byName = new Map<string, Suspect[]>();
  readonly #indexed = new Map<string, Suspect[]>();

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  leads(failing: TestResult[], passing: TestResult[]): Lead[] {
    const found = failing.map((failure) => {
      const frames = this.#frames(failure.message ?? '');
      const test = this.#testOf(failure) ?? this.#anyTest(failure, passing);
      const near = [...frames.map(({ file }) => file.path), ...(test ? this.#sources.importedBy(test.file) : [])];
      const files = [...new Set(near)].slice(0, MAX_FILES).flatMap((path) => this.#sources.get(path) ?? []);
      return { failure, test, frames, files };
    });
    const near = found.flatMap(({ files }) => files).slice(0, MAX_FILES);
    const further = near.flatMap((file) => this.#sources.importedBy(file));
    for (const path of new Set([...near.map((file) => file.path), ...further, ...this.#sources.code])) {
      if (this.#indexed.size < MAX_FILES) this.#index(path);
    }

    // A function that passing tests also reach is less likely to be the cause.
    const failed = found.map(({ test }) => this.#reach(test?.text ?? ''));
    const passed = passing.slice(0, MAX_PASSING).map((result) => this.#reach(this.#testOf(result)?.text ?? ''));
    const share = (suspect: Suspect): number => {
      const [bad, good] = [failed, passed].map((reached) => reached.filter((set) => set.has(suspect)).length);
      return ((bad ?? 0) + 1) / Math.sqrt((bad ?? 0) + (good ?? 0) + 1);
    };

    const leads = found.map(({ frames, ...lead }, index): Lead => {
      const scores = new Map<Suspect, number>();
      // What a test asserts on is likelier than what it sets up with.
      const asserted = namesIn(lead.test?.text.match(/^.*(?:assert|expect).*$/gm)?.join('\n') ?? '');
      for (const [suspect, depth] of failed[index] ?? []) {
        const nearness = (lead.files.includes(suspect.file) ? 1 : 0.7) * (asserted.has(suspect.name) ? 1.1 : 1);
        scores.set(suspect, share(suspect) * 0.8 ** depth * nearness);
      }
      for (const { file, line } of frames) {
        const suspect = this.#index(file.path).findLast(({ start, end }) => start < line && line <= end);
        if (suspect) scores.set(suspect, (scores.get(suspect) ?? 0) + 1);
      }
      return { ...lead, suspects: [...scores].sort((a, b) => b[1] - a[1]).map(([suspect]) => suspect) };
    });
    const size = ({ suspects }: Lead): number => suspects.length || Number.MAX_SAFE_INTEGER;
    return leads.sort((a, b) => size(a) - size(b));
  }

  #index(path: string): Suspect[] {
    const known = this.#indexed.get(path);
    if (known) return known;
    const file = this.#sources.get(path);
    const testsStart = file?.lines.findIndex((line) => line.startsWith('#[cfg(test)]')) ?? -1;
    const own = file?.definitions.filter(({ start }) => testsStart < 0 || start < testsStart) ?? [];
    const suspects = file ? own.map((definition) => ({ ...definition, file })) : [];
    this.#indexed.set(path, suspects);
    for (const suspect of suspects)
      this.#byName.set(suspect.name, [...(this.#byName.get(suspect.name) ?? []), suspect]);
    return suspects;
  }

  /** The functions that some code names, and those that they name, each with how many calls away it is. */
  #reach(code: string): Map<Suspect, number> {
    const reached = new Map<Suspect, number>();
    let texts = [code];
    for (let depth = 0; depth < MAX_CALL_DEPTH; depth++) {
      // The words of a test's title are not calls.
      const names = namesIn(texts.join('\n').replace(/'[^'\n]*'|"[^"\n]*"/g, ''));
      const next = [...names].flatMap((name) => this.#byName.get(name) ?? []).filter((found) => !reached.has(found));
      for (const suspect of next) reached.set(suspect, depth);
      texts = next.map(({ text }) => text);
    }
    return reached;
  }

  #frames(message: string, among: string[] = this.#sources.code): { file: SourceFile; line: number }[] {
    return framesIn(message, among).flatMap(({ path, line }) => {
      const file = this.#sources.get(path);
      return file ? [{ file, line }] : [];
    });
  }

  #testOf({ file: path, line, name, whole }: TestResult): Lead['test'] {
    const title = (name.split(/ > |::/).at(-1) ?? name).replace(/^(\p{ID_Continue}+)[[/(].*$/u, '$1');
    const group = name.split(/ > |::/).at(-2);
    const guesses = (): string[] => [
      ...this.#sources.tests.filter((test) => group && basename(test).startsWith(`${group}.`)),
      ...this.#sources.tests.slice(0, MAX_FILES),
      ...this.#sources.code.filter((source) => source.endsWith('.rs')).slice(0, MAX_FILES),
    ];
    if (whole && !path) return undefined;
    for (const candidate of path ? [path] : guesses()) {
      const file = this.#sources.get(candidate);
      if (!file) continue;
      const defined = file.definitions.find((definition) => definition.name === title)?.start;
      const quoted = (): number =>
        file.lines.findIndex((text) => [...'\'"`'].some((q) => text.includes(q + title + q)));
      const start = defined ?? (line ? line - 1 : path ? quoted() : -1);
      if (start < 0 && !path) continue;
      const text = start < 0 ? file.lines : blockAt(file.lines, start).text.split('\n');
      return { file, text: text.slice(0, MAX_TEST_LINES).join('\n') };
    }
    return undefined;
  }

  /** For a failure of the whole command, such as a hang: a test file that it names, or else one with no results. */
  #anyTest({ message = '' }: TestResult, passing: TestResult[]): Lead['test'] {
    const { tests } = this.#sources;
    const silent = tests.find((path) => !passing.some(({ file }) => file && path.endsWith(file)));
    const file = this.#frames(message, tests)[0]?.file ?? (silent ? this.#sources.get(silent) : undefined);
    return file && { file, text: file.lines.slice(0, MAX_TEST_LINES).join('\n') };
  }
}
