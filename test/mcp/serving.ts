import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { BIN, until } from '../support/world.ts';

/** Starts `mcp serve` on a free port, and reads its address and token from what it prints. */
export async function serveHttp(world) {
  const run = world.start(['mcp', 'serve', '--transport', 'streamable-http', '--port', '0']);
  await until(() => /Bearer .*\n/.test(run.stderr) || run.child.exitCode !== null);
  const [, origin, token] = /(http:\S+)\/mcp\n.*Bearer (.*)/.exec(run.stderr);
  return { ...run, origin, token };
}

/** The official client, connected to `mcp serve`. `answer` makes it one that can ask its user. */
export async function connect(world, { http, sse = false, answer, mode = 'legacy' } = {}) {
  const capabilities = answer ? { elicitation: {} } : {};
  const client = new Client({ name: 'test', version: '1' }, { capabilities, versionNegotiation: { mode } });
  if (answer) client.setRequestHandler('elicitation/create', ({ params }) => answer(params));
  const requestInit = { headers: { authorization: `Bearer ${http?.token}` } };
  const Http = sse ? SSEClientTransport : StreamableHTTPClientTransport;
  await client.connect(
    http
      ? new Http(new URL(sse ? '/sse' : '/mcp', http.origin), { requestInit })
      : new StdioClientTransport({
          command: process.execPath,
          args: [BIN, 'mcp', 'serve'],
          cwd: world.project,
          env: world.env,
        }),
  );
  onTestFinished(() => client.close());
  const use = async (name, args, options) => {
    const { content, isError } = await client.callTool({ name, arguments: args }, options);
    return { text: content[0].text, isError };
  };
  return { client, use };
}
