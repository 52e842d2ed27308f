import { createServer, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { AuditReader } from '../../app/audit-reader.ts';
import type { Environment, Options } from '../../app/environment.ts';
import { endingOf } from '../../app/failure.ts';
import type { Session } from '../../app/session.ts';
import { openWebAccess, type WebAccess, type WebRequest } from '../../app/web-access.ts';
import type { Certificate } from '../../app/web-certificate.ts';
import type { CrashGuard } from '../cli/crash-guard.ts';
import { bind, TIMEOUTS } from './bind.ts';
import { Desk } from './desk.ts';
import { browserRules, ownOriginOnly, tokenRequired } from './guards.ts';
import { pageFiles } from './page-files.ts';
import { type Env, Refused } from './requests.ts';
import { auditRoutes } from './routes/audit.ts';
import { nodesRoutes } from './routes/nodes.ts';
import { sessionRoutes } from './routes/sessions.ts';
import { statusRoutes } from './routes/status.ts';
import { upkeepRoutes } from './routes/upkeep.ts';
import { SetupJob } from './setup-job.ts';

export interface ServerOptions extends Omit<WebRequest, 'listen'> {
  /** The conversation that another client of this process has open. The server shares it, and never closes it. */
  lent?(): Session | undefined;
  guard: CrashGuard;
}

export interface WebServer extends Pick<WebAccess, 'url' | 'fingerprint' | 'node'> {
  /** Interrupts the work that the server's own conversations have under way. */
  close(): Promise<void>;
}

export async function startServer(
  environment: Environment,
  flags: Options,
  options: ServerOptions,
): Promise<WebServer> {
  const page = pageFiles();
  let server: Server | undefined;
  const listen = (host: string, port: number, certificate?: Certificate): Promise<number> => {
    server = certificate ? createTlsServer({ ...certificate, ...TIMEOUTS }) : createServer(TIMEOUTS);
    return bind(server, host, port, 'server.host');
  };
  const access = await openWebAccess(environment, { ...options, listen }).catch((error: unknown) => {
    server?.close();
    throw error;
  });
  const desk = new Desk(environment, flags, options.guard, options.lent ?? (() => undefined));
  const audit = new AuditReader(environment.home);
  const job = new SetupJob(environment, flags);

  const { node } = access;
  // Another machine's agent knows this one by its key, so its requests go ahead of the check of the name.
  const app = (node ? (await import('./routes/own-node.ts')).ownNodeRoutes(environment, node) : new Hono<Env>())
    .use(browserRules(), ownOriginOnly(access))
    .use('/api/*', tokenRequired(access))
    .route('/api/sessions', sessionRoutes(desk, flags))
    .route('/api/audit', auditRoutes(audit))
    .route('/api/nodes', nodesRoutes(environment))
    .route('/api', statusRoutes({ ...environment, trail: access.trail }, flags, desk, job))
    .route('/api', upkeepRoutes(flags))
    .get('*', page)
    .notFound((call) => call.json({ error: 'There is nothing at this address.' }, 404))
    .onError((error, call) => {
      const { reason, unexpected } = endingOf(error);
      const [status, words] = error instanceof Refused ? [error.status, error.message] : [undefined, reason];
      return call.json({ error: environment.redactor.redact(words) }, status ?? (unexpected ? 500 : 409));
    });
  // The terminal may share this process, so the global Request and Response stay Node's own.
  server?.on('request', getRequestListener(app.fetch, { overrideGlobalObjects: false }));

  return {
    url: access.url,
    fingerprint: access.fingerprint,
    node,
    async close() {
      server?.close().closeAllConnections();
      await Promise.all([desk.close(), job.cancel(), node?.close()]);
      audit.close();
      access.close();
    },
  };
}
