"""Loads a file with speedscope's own importers, which Node.js runs out of the page's bundle."""
import json

from . import CACHE, missing, require, run

RELEASE = CACHE / "speedscope" / "node_modules" / "speedscope" / "dist" / "release"
# The bundle exports nothing, so its last statement, which draws the page, is replaced with one that
# hands out the importers. A stand-in takes whatever is asked of the browser.
LOAD = r"""
const fs = require('fs');
const [bundle, file] = process.argv.slice(1);
const source = fs.readFileSync(bundle, 'utf8');
const importers = /var ([\w$]+)=\{\};[\w$]+\(\1,\{importFromFileSystem/.exec(source)[1];
const load = new RegExp(`\\(([\\w$]+)\\(\\),${importers}\\)`).exec(source)[0];
const anything = new Proxy(function () {}, {
    get: (_, key) => key === Symbol.toPrimitive ? () => '' : anything,
    apply: () => anything, construct: () => anything});
const page = {window: anything, document: anything, navigator: anything, self: anything,
              matchMedia: anything, console: anything, TextDecoder, TextEncoder};
require('vm').runInNewContext(source.slice(0, source.lastIndexOf('console.log(`speedscope v')) +
                              `globalThis.importers = ${load};})();`, page);
page.importers.importProfileGroupFromText('file', fs.readFileSync(file, 'utf8')).then((group) =>
    console.log(JSON.stringify(Object.fromEntries(group.profiles.map((profile) => {
        const stacks = profile.samples.map((node) => {
            const names = [];
            for (; node.parent; node = node.parent) names.unshift(node.frame.name);
            return names;
        });
        return [profile.getName(), stacks];
    })))));
"""


def stacks(path):
    """For each profile's name, its stacks of frame names, outermost first."""
    bundle = next(RELEASE.glob("speedscope-*.js"), None) or missing("speedscope")
    return json.loads(run(require("node"), "-e", LOAD, bundle, path).stdout)
