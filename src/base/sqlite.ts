import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type * as Driver from '@photostructure/sqlite';
import loadAddon from 'node-gyp-build';

const DRIVER = '@photostructure/sqlite';

const folder = require.resolve
  .paths(DRIVER)
  ?.map((modules) => join(modules, DRIVER))
  .find((path) => existsSync(path));
if (!folder) throw new Error(`The package ${DRIVER} is missing. Install bugbuster again.`);

/** From the driver's addon, which is its default export. Importing the package would slow every start. */
export const { DatabaseSync } = loadAddon(folder) as typeof Driver;
