// What each flaw in the publishing of code costs, and how it is mended.
#pragma once

#include "lint/findings.h"
#include "runtime/artifacts.h"

// `site` names the target.
void judge_flaws(const struct artifacts *artifacts, struct site site, struct findings *findings);
