import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { loadEnvironment, type Options } from '../../app/environment.ts';
import { UsageError } from '../../base/errors.ts';
import type { Config } from '../../config/schema.ts';
import { resolveVariables } from '../../config/variables.ts';
import { guardAgainstCrashes } from '../cli/crash-guard.ts';
import { portFrom } from '../server/bind.ts';
import { Desk } from './desk.ts';
import { protocolServer } from './protocol-server.ts';

interface Flags extends Options {
  transport?: Config['mcp_serve']['transport'];
  port?: string;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const TOKEN = /^[!-~]{24,512}$/;
const PREFIX = /^[\w./-]{0,40}$/;

/** `bugbuster mcp serve`. Over stdio, standard output carries the protocol and nothing else. */
export async function serve(flags: Flags): Promise<number> {
  const environment = loadEnvironment(flags);
  const { config, env, home, redactor } = environment;
  const { enabled, prefix, elicit, token: written } = config.mcp_serve;
  const { transport = config.mcp_serve.transport } = flags;
  if (!enabled)
    throw new UsageError(
      `Serving MCP is off, as it lets other programs use this project. To turn it on, set mcp_serve.enabled to true in ${home}/config.yaml.`,
    );
  if (!PREFIX.test(prefix))
    throw new UsageError('mcp_serve.prefix may hold up to 40 letters, digits and the marks _ - . /');
  const port = portFrom(flags.port, config.mcp_serve.port);
  const token =
    (transport !== 'stdio' && resolveVariables(written, 'mcp_serve.token', env)) ||
    randomBytes(32).toString('base64url');
  if (!TOKEN.test(token))
    throw new UsageError(
      'mcp_serve.token must be 24 to 512 ASCII characters with no space. Leave it out to have one made.',
    );
  redactor.add(token);

  const desk = new Desk(environment, guardAgainstCrashes(environment), flags.model);
  const newServer = (): Server => protocolServer(desk, elicit);
  // The largest file, with room for JSON's escapes.
  const maxBytes = 2 * config.tools.max_file_size + 65_536;
  const signalled = SIGNALS.map((signal) => once(process, signal));
  try {
    if (transport === 'stdio') {
      const stdio = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: maxBytes });
      const handle = serveStdio(newServer, { transport: stdio });
      const closed = new Promise<void>((resolve) => {
        const { onclose } = stdio;
        stdio.onclose = () => resolve(onclose?.());
      });
      await Promise.race([...signalled, closed]);
      await handle.close();
      // The process exits next, and would drop what a pipe has yet to take.
      await new Promise((resolve) => process.stdout.write('', resolve));
      return 0;
    }
    const { origin, close } = await (await import('./http.ts')).serveHttp({
      port,
      token,
      maxBytes,
      newServer,
    });
    const header = `Authorization: Bearer ${written ? '(your mcp_serve.token)' : token}`;
    process.stderr.write(`Serving MCP at ${origin}${transport === 'sse' ? '/sse' : '/mcp'}\n${header}\n`);
    await Promise.race(signalled);
    close();
    return 0;
  } finally {
    await desk.close();
  }
}
