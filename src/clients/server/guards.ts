import { timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import type { WebAccess } from '../../app/web-access.ts';
import { digest } from '../../base/digest.ts';
import { type Env, Refused } from './requests.ts';

const MAX_FAILURES = 20;
const WINDOW_SECONDS = 60;

/** The page may load only its own files, talk only to this server, and never turn text into HTML. */
export function browserRules(): MiddlewareHandler<Env> {
  const [self, none] = [["'self'"], ["'none'"]];
  return secureHeaders({
    contentSecurityPolicy: {
      defaultSrc: none,
      scriptSrc: self,
      styleSrc: self,
      imgSrc: self,
      connectSrc: self,
      baseUri: none,
      formAction: none,
      frameAncestors: none,
      requireTrustedTypesFor: ["'script'"],
      trustedTypes: none,
    },
    xFrameOptions: 'DENY',
    // It would make browsers refuse the self-signed certificate for good.
    strictTransportSecurity: false,
  });
}

/** `Host` stops a site whose name has been pointed at this machine, and `Origin` one that calls from its own page. */
export function ownOriginOnly({ origins }: Pick<WebAccess, 'origins'>): MiddlewareHandler<Env> {
  return (call, next) => {
    const host = call.req.header('host')?.toLowerCase();
    const own = origins.find((origin) => new URL(origin).host === host);
    if (!own) throw new Refused(403, 'This server does not go by that name. Use the address that bugbuster printed.');
    if ((call.req.header('origin') ?? own) !== own) throw new Refused(403, 'Requests from other sites are refused.');
    return next();
  };
}

/** The right token is served whatever has failed before, so that nobody can lock the user out. */
export function tokenRequired({ token, admit }: Pick<WebAccess, 'token' | 'admit'>): MiddlewareHandler<Env> {
  const wanted = Buffer.from(digest(token));
  let failures = { count: 0, until: 0 };
  return (call, next) => {
    call.header('cache-control', 'no-store');
    const given = /^Bearer (.+)$/i.exec(call.req.header('authorization') ?? '')?.[1] ?? '';
    if (timingSafeEqual(Buffer.from(digest(given)), wanted)) {
      admit(call.env.incoming.socket.remoteAddress ?? '');
      return next();
    }
    if (Date.now() > failures.until) failures = { count: 0, until: Date.now() + WINDOW_SECONDS * 1000 };
    call.header('connection', 'close');
    if (++failures.count > MAX_FAILURES) {
      call.header('retry-after', String(WINDOW_SECONDS));
      throw new Refused(429, 'Too many wrong tokens. The one in the address that bugbuster printed still works.');
    }
    call.header('www-authenticate', 'Bearer');
    throw new Refused(401, 'The token is missing or wrong. It is in the address that bugbuster printed.');
  };
}
