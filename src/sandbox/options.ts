import type { Confinement } from '../protocol/confinement.ts';
import type { ServiceSpec } from '../protocol/service.ts';
import type { Setting } from './backend.ts';
import type { NetworkOptions } from './network/filter.ts';

export interface SandboxOptions extends Omit<Setting, 'confinement'> {
  /** The user has declared the container that bugbuster runs in to be the sandbox. */
  container: boolean;
  network: NetworkOptions;
  /** What commands may see now, with the otherwise read-only paths that one of them may change. */
  confine(writable: readonly string[]): Promise<Confinement>;
  /** Called before a service starts. Throws where the row cannot be written. */
  logService(spec: ServiceSpec): void;
}
