import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../src/base/errors.ts';
import { AGENTS } from './agents.ts';
import { type MutateOptions, mutatePackage } from './mutate.ts';
import { readResults, table } from './results.ts';
import { type RunOptions, runTasks } from './run.ts';
import { PARTS } from './task.ts';

const path = (given: string): string => resolve(given);

function positive(given: string): number {
  if (!/^[1-9]\d{0,5}$/.test(given)) throw new InvalidArgumentError('Give a whole number from 1 to 999999.');
  return Number(given);
}

const scratch = new Option('--scratch <folder>', 'where projects are copied to; one command at a time')
  .argParser(path)
  .default(join(tmpdir(), 'bugbuster-bench'));

const program = new Command('npm run bench:fixes --');

program
  .command('run')
  .description('run one agent on the tasks that it has no result for yet')
  .requiredOption('--tasks <folder>', 'a folder of tasks', path)
  .requiredOption('--out <folder>', 'where results and transcripts are kept', path)
  .addOption(new Option('--agent <name>').choices(Object.keys(AGENTS)).makeOptionMandatory())
  .requiredOption('--program <file>', "the agent's executable", path)
  .requiredOption('--server <url>', 'the origin of a Chat Completions server', (given) => new URL(given))
  .option('--model <name>', 'the name to ask the server for', 'model')
  .option('--window <tokens>', 'the context window, for agents that cannot ask the server', positive, 8192)
  .option('--seconds <n>', 'the time cap for one task', positive, 75)
  .addOption(new Option('--part <part>', 'only one part of the tasks').choices(PARTS))
  .option('--count <n>', 'only the first tasks, in the order of their hashes', positive)
  .option('--max-runs <n>', 'stop after this many runs', positive)
  .addOption(scratch)
  .action(async (options: RunOptions) => {
    for await (const { task, fixed, seconds, attempts } of runTasks(options))
      console.log(`${task}: ${fixed ? 'fixed' : 'not fixed'}, ${seconds.toFixed(1)} s, ${attempts} requests`);
  });

program
  .command('report')
  .description('print the results as a Markdown table')
  .requiredOption('--out <folder>', 'where the results are kept', path)
  .action(({ out }: { out: string }) => {
    const results = readResults(out);
    if (results.length === 0) throw new Error(`${out} holds no results. Use "run" first.`);
    console.log(table(results));
  });

program
  .command('mutate')
  .description("make tasks by injecting bugs that a package's tests catch")
  .requiredOption('--package <folder>', 'a package whose tests pass', path)
  .requiredOption('--tasks <folder>', 'where the tasks are written', path)
  .requiredOption('--test <line>', 'the test command')
  .option('--brief-test <line>', 'the same, stopping at the first failure')
  .requiredOption('--source <paths...>', 'its source files and folders, with no test among them')
  .option('--seed <n>', 'decides which bugs are injected', (given) => String(positive(given)), '1')
  .option('--count <n>', 'how many tasks to make', positive, 4)
  .addOption(scratch)
  .action(async (options: MutateOptions) => {
    for await (const name of mutatePackage(options)) console.log(name);
  });

// An agent is in a process group of its own, which is ended on exit.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));
await program.parseAsync().catch((error: unknown) => program.error(messageOf(error)));
