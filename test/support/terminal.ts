import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import xterm from '@xterm/headless';

export const KEYS = {
  enter: '\r',
  esc: '\x1b',
  up: '\x1b[A',
  down: '\x1b[B',
  left: '\x1b[D',
  backspace: '\x7f',
  tab: '\t',
};
export const pasted = (text: string): string => `\x1b[200~${text.replaceAll('\n', '\r')}\x1b[201~`;

/**
 * Node cannot open a pseudo-terminal, so this relays one. Descriptor 3 takes new sizes. Descriptor 4 gives the process
 * id and, at the end, whether the terminal's modes are as they were.
 */
const RELAY = `
import fcntl, os, select, struct, sys, termios
master, slave = os.openpty()
def resize(rows, columns): fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack('HHHH', int(rows), int(columns), 0, 0))
resize(sys.argv[1], sys.argv[2])
modes = termios.tcgetattr(master)
pid = os.fork()
if pid == 0:
    os.setsid()
    # Linux schedules a new session as a group of its own, which would lose a benchmark's priority.
    if os.nice(0) < 0 and os.path.exists('/proc/self/autogroup'):
        with open('/proc/self/autogroup', 'w') as group: group.write(str(os.nice(0)))
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    for fd in (0, 1, 2): os.dup2(slave, fd)
    os.closerange(3, 64)
    os.execvp(sys.argv[3], sys.argv[3:])
os.close(slave)
os.write(4, b'%d\\n' % pid)
os.set_blocking(master, False)
keys = b''
try:
    while True:
        readable, writable, _ = select.select([master, 0, 3], [master] if keys else [], [])
        if master in readable: os.write(1, os.read(master, 65536))
        if writable: keys = keys[os.write(master, keys[:1024]):]
        if 3 in readable: resize(*os.read(3, 999).split()[-2:])
        if 0 in readable:
            more = os.read(0, 65536)
            if not more: break
            keys += more
except (OSError, TypeError): pass
os.write(4, b'restored' if termios.tcgetattr(master) == modes else b'raw')
os.close(master)
status = os.waitpid(pid, 0)[1]
sys.exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))
`;

interface TerminalOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  columns?: number;
  rows?: number;
  /** What the terminal answers when asked for its background, as `rrrr/gggg/bbbb`. */
  background?: string;
}

/** A program in a real pseudo-terminal, whose screen is kept by xterm.js. */
export class PseudoTerminal {
  readonly screen: xterm.Terminal;
  /** All that the program has written. */
  raw = '';
  readonly ended: Promise<{ code: number; restored: boolean }>;
  /** When the program was started, by `performance.now`. */
  startedAt = 0;
  onOutput?: (text: string) => void;
  readonly #relay: ReturnType<typeof spawn>;
  #notes = '';

  constructor(argv: string[], { cwd, env, columns = 100, rows = 30, background }: TerminalOptions) {
    this.screen = new xterm.Terminal({ cols: columns, rows, scrollback: 10_000, allowProposedApi: true });
    this.#relay = spawn('python3', ['-ISc', RELAY, String(rows), String(columns), ...argv], {
      cwd,
      env: { TERM: 'xterm-256color', ...env },
      stdio: ['pipe', 'pipe', 'inherit', 'pipe', 'pipe'],
    });
    this.#relay.stdin?.on('error', () => {});
    this.#relay.stdout?.setEncoding('utf8').on('data', (text: string) => {
      this.onOutput?.(text);
      this.raw += text;
      this.screen.write(text);
    });
    this.#relay.stdio[4]?.on('data', (note) => {
      this.startedAt ||= performance.now();
      this.#notes += note;
    });
    this.screen.onData((reply) => this.type(reply));
    this.screen.parser.registerOscHandler(11, () => {
      if (background) this.type(`\x1b]11;rgb:${background}\x1b\\`);
      return true;
    });
    this.ended = once(this.#relay, 'close').then(async ([code]) => {
      await this.#settled();
      return { code, restored: this.#notes.endsWith('restored') };
    });
  }

  /** The program's process id, once it has started. */
  get pid(): number {
    return Number.parseInt(this.#notes, 10);
  }

  /** The scrollback and the screen. */
  get text(): string {
    const buffer = this.screen.buffer.active;
    const rows = Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row));
    const joined = rows.map((row, index) =>
      rows[index + 1]?.isWrapped ? row?.translateToString() : `${row?.translateToString(true)}\n`,
    );
    return joined.join('').trimEnd();
  }

  type(keys: string): void {
    this.#relay.stdin?.write(keys);
  }

  /** Types a line, and waits until `expected` shows once more than it did. */
  async enter(line: string, expected: string | RegExp): Promise<void> {
    const before = this.#count(expected);
    this.type(line + KEYS.enter);
    await this.sees(expected, before + 1);
  }

  async sees(expected: string | RegExp, times = 1): Promise<void> {
    await this.until(() => this.#count(expected) >= times, `${expected} (${times} times)`);
  }

  async until(condition: () => boolean, what = String(condition)): Promise<void> {
    for (const deadline = Date.now() + 30_000; !condition(); await sleep(10)) {
      if (Date.now() > deadline) throw new Error(`The terminal never showed ${what}:\n${this.text}`);
    }
  }

  async resize(columns: number, rows: number): Promise<void> {
    await this.#settled();
    this.screen.resize(columns, rows);
    (this.#relay.stdio[3] as NodeJS.WritableStream).write(`${rows} ${columns}\n`);
  }

  /** Closes the terminal's window. */
  hangUp(): void {
    this.#relay.stdin?.end();
  }

  async close(): Promise<void> {
    if (this.#relay.exitCode === null && this.pid) {
      try {
        process.kill(this.pid, 'SIGKILL');
      } catch {
        // It has just ended by itself.
      }
    }
    this.hangUp();
    await this.ended;
  }

  #settled(): Promise<void> {
    return new Promise((resolve) => this.screen.write('', resolve));
  }

  #count(expected: string | RegExp): number {
    if (typeof expected === 'string') return this.text.split(expected).length - 1;
    return this.text.match(new RegExp(expected.source, `g${expected.flags}`))?.length ?? 0;
  }
}
