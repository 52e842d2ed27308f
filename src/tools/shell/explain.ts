import { basename, relative } from 'node:path';
import { fromRaw } from '../../base/raw-path.ts';
import type { NetworkExit } from '../../sandbox/network/network.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { Reading } from './read-command.ts';
import { ASK_FOR_HOSTS, ASK_FOR_WRITES } from './requests.ts';

export interface Aftermath {
  output: string;
  failed: boolean;
  exit: NetworkExit;
  reading?: Reading;
  /** The model wrote the command's text, and so can add a request to it. */
  canAsk?: boolean;
  cwd: string;
  sandbox: Pick<Sandbox, 'confinement' | 'filtersNetwork'>;
}

const NOT_FOUND = 127;
const NO_ROUTE =
  /could(?: not|n't) resolve (?:host|proxy)|(?:failure|error) in name resolution|name or service not known|unable to resolve host|network is unreachable|\bEAI_AGAIN\b|\bENOTFOUND\b|\bENETUNREACH\b|UnknownHostException|unknown host|dial tcp: lookup|dns error|GOPROXY=off|in offline mode|--offline was specified/i;
const NO_LISTENER = /connection refused|\bECONNREFUSED\b|couldn't connect to server/i;
const NOT_WRITABLE = /read-only file system|readonly database|device or resource busy|\bEROFS\b|\bEBUSY\b/i;

/** Notes for the model on what the sandbox refused, and how to ask for it. A pipe may have hidden the exit code. */
export function explain(aftermath: Aftermath): string[] {
  const { sandbox, reading } = aftermath;
  if (!sandbox.confinement) return [];
  if (reading?.effects.some(({ kind }) => kind === 'system')) {
    return [
      "[System packages cannot be installed from the sandbox, where the system's folders are read-only. " +
        'Install into the project instead, or ask the user to run this.]',
    ];
  }
  return [sandbox.filtersNetwork && networkNote(aftermath), writeNote(aftermath)].flatMap((note) =>
    note ? `[${note}]` : [],
  );
}

function networkNote({ output, failed, exit, reading, canAsk }: Aftermath): string | undefined {
  const howToAsk = (hosts: string): string =>
    canAsk
      ? `To ask the user, run the command again with this before it: ${ASK_FOR_HOSTS}=${hosts};`
      : `The user can add ${hosts} to security.allowed_hosts.`;
  // A refused host is the command's own text, so only a plain one is put into words that the model may run.
  const refused = exit.refused?.filter((host) => /^[\w.:[\]-]{1,260}$/.test(host)).join(',');
  if (refused) return `The sandbox refused to connect to ${refused}. ${howToAsk(refused)}`;
  const usesNetwork = reading?.effects.some(({ kind }) => kind === 'network');
  if (reading?.direct.length && exit.code !== NOT_FOUND && (failed || NO_ROUTE.test(output))) {
    return (
      `Other machines are reached only through the HTTP proxy in $HTTPS_PROXY, which ${reading.direct[0]} does not ` +
      "use, and the user's SSH keys are hidden. Use HTTPS, or ask the user to run this."
    );
  }
  if (!failed && !usesNetwork) return undefined;
  if (failed && exit.pausedJobs) return 'Background jobs stood still while this command had approved hosts.';
  if (NO_ROUTE.test(output)) {
    return usesNetwork
      ? 'The sandbox reaches other machines only through the HTTP proxy in $HTTPS_PROXY.'
      : `The sandbox has no network, but for approved hosts through an HTTP proxy. ${howToAsk('HOST:PORT')}`;
  }
  // 7 is curl's code for a refused connection, which `-s` does not print.
  if (!NO_LISTENER.test(output) && !(exit.code === 7 && reading?.loopback.length)) return undefined;
  const port = reading?.loopback.find((target) => /:\d+$/.test(target)) ?? 'localhost:PORT';
  return `localhost is the sandbox's own, so the user's servers are not on it. If one of those is meant: ${howToAsk(port)}`;
}

function writeNote({ output, failed, canAsk, cwd, sandbox }: Aftermath): string | undefined {
  if (!NOT_WRITABLE.test(output)) return undefined;
  const lines = output.split('\n').filter((line) => NOT_WRITABLE.test(line));
  const { masks = [], readOnly = [] } = sandbox.confinement ?? {};
  const named = (paths: string[]): string | undefined => {
    const inLines = (name: string): boolean => lines.some((line) => line.includes(name));
    const inner = paths.map((path) => relative(cwd, path));
    return inner.find(inLines) ?? inner.find((path) => inLines(basename(path)));
  };
  const secret = named(masks.map(({ path }) => fromRaw(path)));
  if (secret) return `${secret} is a secret or private file: commands can neither see nor change it. Go on without it.`;
  const path = named(readOnly.map(fromRaw));
  if (!path && !failed) return undefined;
  const why = 'later acted on outside the sandbox, hard-linked to files elsewhere, or too large for undo';
  const what = path
    ? `${path} is read-only, as is every file that is ${why}.`
    : `Commands can write only to the project and $TMPDIR, cannot move or remove .git, and cannot change a file that is ${why}.`;
  return canAsk
    ? `${what} To ask the user, run the command again with this before it: ${ASK_FOR_WRITES}=${path ?? 'FILE'};`
    : what;
}
