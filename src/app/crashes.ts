import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../package.json';
import { ConversationStore } from '../agent/conversation-store.ts';
import { writeAtomically } from '../base/atomic-write.ts';
import { attempt, ifExists, messageOf } from '../base/errors.ts';
import { JsonStore } from '../base/json-store.ts';
import type { Environment } from './environment.ts';

const FORMAT_VERSION = 1;
const MAX_REPORTS = 50;
const MAX_CHARACTERS = 64 * 1024;

export interface Crash {
  cause: 'exception' | 'signal' | 'engine' | 'killed';
  /** What was thrown, or words for what happened. */
  error: unknown;
  session?: string;
  /** The end of the standard error of the process that crashed. */
  stderr?: string;
}

/** A crash that the next start in its project is to mention. */
export interface PastCrash {
  time: string;
  message: string;
  /** The path of its report. */
  report: string;
  /** The conversation, where there is one to resume. */
  session?: string;
}

type Place = Pick<Environment, 'home' | 'project' | 'redactor'>;

const folderIn = (home: string): string => join(home, 'crashes');
const unmentioned = (home: string): JsonStore<PastCrash> => new JsonStore(join(folderIn(home), 'unmentioned.json'));
const reportsIn = (home: string): string[] =>
  (ifExists(() => readdirSync(folderIn(home))) ?? []).filter((name) => /^\d/.test(name)).sort();

/** Writes a redacted report and gives its path, or `undefined` where even that fails. It is never sent anywhere. */
export function recordCrash({ home, project, redactor }: Place, crash: Crash): string | undefined {
  const { cause, error, session, stderr = '' } = crash;
  return attempt(() => {
    const time = new Date().toISOString();
    const message = redactor.redactSlice(messageOf(error), 0, 500);
    const report = join(folderIn(home), `${time.replace(/[-:.]/g, '')}-${cause}-${process.pid}.json`);
    const contents = {
      version: FORMAT_VERSION,
      time,
      cause,
      message,
      project: project.root,
      session: session ?? null,
      program: `bugbuster ${version}, Node.js ${process.version}, ${process.platform}-${process.arch}`,
      trace: redactor.redactSlice((error instanceof Error && error.stack) || '', 0, MAX_CHARACTERS).split('\n'),
      stderr: redactor.redact(stderr).slice(-MAX_CHARACTERS).split('\n'),
    };
    mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
    writeAtomically(report, `${JSON.stringify(contents, null, 2)}\n`, 0o600);
    for (const old of reportsIn(home).slice(0, -MAX_REPORTS)) rmSync(join(folderIn(home), old), { force: true });
    // Closing the window of a terminal in which nothing was said is not worth a word.
    if (session || cause !== 'signal') unmentioned(home).set(project.root, { time, message, report, session });
    return report;
  });
}

/**
 * This project's latest crash that nobody has been told of, once. Call it before a conversation is opened: a process
 * that was killed outright left only its conversation's lock, which opening would clear.
 */
export function takeLastCrash(place: Place): PastCrash | undefined {
  const { home, project } = place;
  // A damaged record of a crash must not be the cause of another.
  return attempt(() => {
    const store = new ConversationStore(home, project.root);
    for (const session of store.clearAbandoned()) {
      if (unmentioned(home).get(project.root)?.session === session) continue;
      const error = 'The process was killed, or the machine went down.';
      recordCrash(place, { cause: 'killed', error, session });
    }
    const crash = unmentioned(home).get(project.root);
    if (!crash) return undefined;
    unmentioned(home).set(project.root, undefined);
    return { ...crash, session: attempt(() => store.find(crash.session ?? '').id) };
  });
}

/** Empties the folder, and gives how many reports it held. */
export function clearCrashes(place: Place): number {
  takeLastCrash(place);
  const { length } = reportsIn(place.home);
  for (const name of ifExists(() => readdirSync(folderIn(place.home))) ?? [])
    rmSync(join(folderIn(place.home), name), { recursive: true, force: true });
  return length;
}
