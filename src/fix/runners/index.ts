import type { TestCommand } from '../test-command.ts';
import { cargo } from './cargo.ts';
import { go } from './go.ts';
import { jest } from './jest.ts';
import { maven } from './maven.ts';
import { nodeTest } from './node-test.ts';
import { pytest } from './pytest.ts';
import type { Runner } from './runner.ts';
import { unittest } from './unittest.ts';
import { vitest } from './vitest.ts';

const RUNNERS: readonly Runner[] = [vitest, jest, nodeTest, pytest, unittest, go, cargo, maven];

/** `undefined` where only the command's exit code can be read. */
export function runnerFor(command: TestCommand): Runner | undefined {
  return RUNNERS.find((runner) => runner.recognises(command));
}
