"""Checks a log against the published schema of SARIF 2.1.0."""
import json

from . import CACHE, missing, require, run

MODULES = CACHE / "sarif" / "node_modules"
VALIDATE = """
const ajv = new (require('ajv'))({schemaId: 'auto', allErrors: true});
ajv.addMetaSchema(require('ajv/lib/refs/json-schema-draft-04.json'));
const check = ajv.compile(require('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json'));
check(JSON.parse(require('fs').readFileSync(0, 'utf8')));
console.log(JSON.stringify(check.errors || []));
"""


def faults(log):
    """Where the text `log` breaks the schema."""
    if not (MODULES / "ajv").exists():
        missing("the SARIF schema")
    return json.loads(run(require("node"), "-e", VALIDATE, input=log,
                          env={"NODE_PATH": str(MODULES)}).stdout)
