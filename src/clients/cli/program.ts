import { Argument, Command, Option } from 'commander';
import { version } from '../../../package.json';
import { MCP_TRANSPORTS, PERMISSION_MODES, PROFILES } from '../../config/schema.ts';
import { TRUST_LEVELS } from '../../links/nodes/trust-store.ts';
import { exec } from './commands/exec.ts';

/** Takes a command's arguments and then all of its flags, and gives the exit code. */
type Handler = (...args: never[]) => Promise<number> | number;

const EXAMPLES = `
Examples:
  bugbuster                                open the terminal in this project
  bugbuster "explain src/main.ts"          the same, with a first prompt
  bugbuster --continue                     go on with the latest conversation
  bugbuster demo                           fix the bundled example with a local model
  bugbuster fix                            make this project's failing tests pass
  bugbuster exec "rename foo to bar"       one task
  git diff | bugbuster exec "review this"  with piped input
  bugbuster undo                           take the last turn back`;

function holdsConversation(command: Command): Command {
  return resumes(command.option('--json', 'print one JSON event a line'));
}

function resumes(command: Command): Command {
  return command
    .option('--session <id>', 'resume a conversation')
    .addOption(new Option('--continue', "resume this project's latest conversation").conflicts('session'));
}

/** The command line. Each command's code is loaded only when it runs; `finish` gets its exit code. */
export function createProgram(finish: (exitCode: number) => void): Command {
  const program = new Command('bugbuster')
    .description('A local-first coding agent: contained, undoable, proven and on record.')
    .version(version)
    .option('--config <file>', 'a further configuration file, which is trusted')
    .option('--dir <folder>', 'the folder to work in')
    .option('--provider <name>', 'the provider to use')
    .option('--model <name>', 'the model to use')
    .addOption(new Option('--permission-mode <mode>', 'what runs without asking').choices(PERMISSION_MODES))
    .addOption(new Option('--profile <name>', 'the security profile').choices(PROFILES))
    .addHelpText('after', EXAMPLES)
    .exitOverride();
  const common = [...program.options];
  program.configureHelp({ showGlobalOptions: true, visibleGlobalOptions: ({ parent }) => (parent ? common : []) });

  const runs = (command: Command, handler: Handler): void => {
    command.action(async () =>
      finish(await handler(...([...command.processedArgs, command.optsWithGlobals()] as never[]))),
    );
  };
  /** As `runs`, for the function `name` of a module that is yet to be loaded. */
  const loads = <Name extends string>(
    command: Command,
    load: () => Promise<Record<NoInfer<Name>, Handler>>,
    name: Name,
  ): void => runs(command, async (...args) => (await load())[name](...args));

  resumes(program.argument('[prompt...]', 'what to start with').helpCommand(true))
    .option('--plain', 'plain lines of text, for screen readers and dumb terminals')
    .option('--clear-crash', 'delete the crash reports')
    // Commander takes the program's flags anywhere, and `undo --session ID` must not look as if it were heeded.
    .hook('preAction', (_, command) => {
      const isHeeded = (flag: Option): boolean =>
        [...common, ...command.options].some(({ long }) => long === flag.long);
      const stray = program.options.find((flag) => flag.attributeName() in program.opts() && !isHeeded(flag));
      if (stray) command.error(`error: unknown option '${stray.long}'`);
    });
  runs(program, async (words: string[], flags) => (await import('./commands/start.ts')).start(words, flags, program));

  const task = holdsConversation(program.command('exec').description('do one task').argument('[prompt...]'));
  const another = (file: string, files: string[] = []): string[] => [...files, file];
  runs(task.option('--image <file>', 'attach a PNG, JPEG, GIF or WebP image; may be repeated', another), exec);

  const fix = holdsConversation(program.command('fix').description('make the failing tests pass, and prove it'))
    .argument('[description...]', 'a bug that no test shows yet')
    .option('--test <command>', 'the test command, where it is not detected')
    .option('--attempts <n>', 'how often to start anew (default: 3)')
    .option('--branch <name>', 'commit the fix on a new branch')
    .addOption(
      new Option('--patch-only', 'keep the fix as a patch, and leave the project as it is').conflicts('branch'),
    );
  loads(fix, () => import('./commands/fix.ts'), 'fix');

  const demo = program
    .command('demo')
    .description('fix a scratch copy of the bundled example, with a local model')
    .option('--yes', 'install what is missing without asking')
    .option('--download', 'as --yes, but still ask before a system package')
    .option('--json', 'print one JSON event a line');
  loads(demo, () => import('./commands/demo.ts'), 'demo');

  loads(
    program.command('acp').description('serve an editor over the Agent Client Protocol'),
    () => import('./commands/acp.ts'),
    'acp',
  );

  const serve = program
    .command('serve')
    .description('watch, approve and review in the browser')
    .option('--port <n>', 'the port to listen on; 0 takes a free one')
    .option('--allow-lan', 'agree to serve other machines, where server.host names a network address');
  const share = new Option('--share <what>', "on the LAN, what other machines' agents may use (default: model)");
  serve.addOption(share.choices(['none', 'model', 'project']));
  loads(serve, () => import('./commands/serve.ts'), 'serve');

  const history = () => import('./commands/history.ts');
  loads(program.command('diff').description('show what the last turn changed'), history, 'diff');
  const undo = program.command('undo').description('revert the last turn');
  loads(undo.option('--all', 'revert every turn of its conversation'), history, 'undo');
  loads(program.command('redo').description('bring back what undo reverted'), history, 'redo');

  const saved = () => import('./commands/sessions.ts');
  const sessions = program.command('sessions').description("this project's saved conversations");
  const listed = sessions.command('list [words...]').description('list them, or those that hold the words');
  loads(listed.option('--json', 'one JSON object a line'), saved, 'list');
  const shown = sessions.command('show <id>').alias('export').description('print one as Markdown');
  loads(shown.option('--json', 'as its events, one a line'), saved, 'show');
  loads(sessions.command('delete <id>').description('delete one'), saved, 'remove');

  const auditing = () => import('./commands/audit.ts');
  const audit = program.command('audit').description('read and check the audit log');
  const list = audit.command('list').description('list the rows, oldest first').option('--json', 'one JSON row a line');
  loads(list.option('--external', 'only what left this machine'), auditing, 'list');
  loads(audit.command('verify').description('check that no row was changed or removed'), auditing, 'verify');

  const configuring = () => import('./commands/config.ts');
  const trust = program.command('trust').description("accept this project's configuration as it now stands");
  loads(trust.option('--revoke', 'withdraw the trust'), configuring, 'trust');
  const config = program.command('config').description('write or show the configuration');
  loads(config.command('init').description('write a bugbuster.yaml for this project'), configuring, 'init');
  loads(
    config.command('show').description('show the settings in force, and where each came from'),
    configuring,
    'show',
  );

  const modelling = () => import('./commands/models.ts');
  const models = program.command('models').description('the models that run inside bugbuster');
  loads(models.command('list').description('list the catalog, and what has been pulled'), modelling, 'list');
  const pull = models.command('pull').description("download a model: by default, the best for this machine's memory");
  loads(pull.argument('[model]').option('--yes', 'take the next one down where the hub refuses'), modelling, 'pull');
  loads(models.command('remove').description('delete a pulled model').argument('<model>'), modelling, 'remove');

  const keying = () => import('./commands/secret.ts');
  const secret = program.command('secret').description("providers' keys in the OS credential store");
  const set = secret.command('set').description('store a key, from a hidden prompt or a pipe').usage('<provider>');
  loads(set.arguments('<provider> [extra...]').allowUnknownOption(), keying, 'set');
  loads(secret.command('list').description('list the providers that have one'), keying, 'list');
  loads(secret.command('remove').description('delete a key').argument('<provider>'), keying, 'remove');

  const doctor = program
    .command('doctor')
    .description('check all that a task depends on')
    .option('--json', 'one JSON finding a line')
    .option('--repair', 'offer to run the actions that it proposes')
    .option('--yes', 'with --repair, do not ask');
  loads(doctor, () => import('./commands/doctor.ts'), 'doctor');

  const linking = () => import('./commands/mcp.ts');
  const mcp = program.command('mcp').description('MCP servers, and bugbuster as one');
  loads(
    mcp.command('list').description('list the servers').option('--json', 'one JSON object a line'),
    linking,
    'list',
  );
  loads(mcp.command('enable <name>').description('turn one on, and ask it for its tools'), linking, 'enable');
  loads(mcp.command('disable <name>').description('turn one off'), linking, 'disable');
  const served = mcp
    .command('serve')
    .description("offer bugbuster's tools and fix to other agents")
    .option('--port <n>', 'for HTTP and SSE; 0 takes a free one');
  served.addOption(new Option('--transport <name>', 'in place of mcp_serve.transport').choices(MCP_TRANSPORTS));
  loads(served, () => import('../mcp-server/serve.ts'), 'serve');

  const others = () => import('./commands/runtimes.ts');
  const runtimes = program.command('runtimes').description('the other agents on this machine');
  const detected = runtimes.command('list').description('list them, without running any');
  loads(detected.option('--json', 'one JSON object a line'), others, 'list');
  const guest = runtimes.command('run').description('give one a task, under our gate, sandbox and undo');
  loads(guest.arguments('<name> <task...>').option('--json', 'print one JSON event a line'), others, 'run');
  loads(runtimes.command('import [name]').description('offer their data, one kind at a time'), others, 'adopt');

  const acting = () => import('./commands/actions.ts');
  const actions = program.command('actions').description('the changes that bugbuster can make to this machine');
  loads(actions.command('list').description('list them'), acting, 'list');
  const run = actions.command('run').description('preview one, ask, and run it').arguments('<action> [argument]');
  run.option('--confirm <words>', 'the typed confirmation of an action that cannot be undone');
  loads(run.option('--yes', 'do not ask'), acting, 'run');

  const discover = program
    .command('discover')
    .description('list model servers and nodes nearby, and connect to none')
    .option('--json', 'one JSON object a line')
    .option('--scan <range>', 'instead, try the ports of a private range, such as 192.168.1.0/24')
    .option('--ports <list>', 'with --scan: the ports, with commas between them')
    .option('--yes', 'with --scan, do not ask');
  loads(discover, () => import('./commands/discover.ts'), 'discover');

  const machines = () => import('./commands/nodes.ts');
  const nodes = program.command('nodes').description('other machines that run bugbuster, and your trust in each');
  loads(nodes.command('list').description('list them').option('--json', 'one JSON object a line'), machines, 'list');
  const trusting = nodes
    .command('trust <node>')
    .description("trust a node's key, given its name or HOST:PORT")
    .addOption(new Option('--level <level>', 'what it may do (default: trusted)').choices(TRUST_LEVELS))
    .option('--fingerprint <key>', 'the key that it must have; giving it is the yes')
    .option('--as <name>', 'what to call it here');
  loads(trusting, machines, 'trust');
  loads(nodes.command('forget <node>').description('end the trust, at once'), machines, 'forget');
  loads(
    nodes.command('propose [actions...]').description('on a node: set the actions it proposes'),
    machines,
    'propose',
  );
  loads(nodes.command('review <node>').description('decide on the actions that a node proposes'), machines, 'review');

  const completions = program.command('completions').description('print the completion script for a shell');
  runs(completions.addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish'])), async (shell) =>
    (await import('./commands/completions.ts')).completions(shell, program),
  );

  return program;
}
