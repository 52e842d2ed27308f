import type { Location } from '../protocol/messages.ts';
import { isLoopback } from './http.ts';

const DISTANCE: Location[] = ['device', 'lan', 'remote'];
const PRIVATE =
  /^(?:(?:10\.\d+|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+|\[f[cd]\w\w:.*|\[fe[89ab]\w:.*|.*\.local)$/;

/** Where an address is, by its look alone. What cannot be told counts as `remote`. */
export function locationOf(url: URL): Location {
  if (isLoopback(url)) return 'device';
  return PRIVATE.test(url.hostname) ? 'lan' : 'remote';
}

export function isFurther(location: Location, than: Location): boolean {
  return DISTANCE.indexOf(location) > DISTANCE.indexOf(than);
}
