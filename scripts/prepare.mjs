// npm runs this before it packs the checkout, and when it installs from a folder or a git URL.
import { build, installPackages } from './setup.mjs';

installPackages();
build();
