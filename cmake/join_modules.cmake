# cmake -DFOLDER=FOLDER -DOUTPUT=FILE.js -P join_modules.cmake
# Joins the JavaScript modules of a folder into one, since a page that is a single file can import
# nothing. They then share one scope, so their top-level names must differ, and only main.js, which
# comes last, may use another module while it loads.
file(GLOB modules ${FOLDER}/*.js)
list(FILTER modules EXCLUDE REGEX "/main\\.js$")
file(WRITE ${OUTPUT} "")
foreach(module ${modules} ${FOLDER}/main.js)
  file(READ ${module} text)
  string(REGEX REPLACE "\nimport {[^}]*} from \"[^\"]*\";" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  file(APPEND ${OUTPUT} "${text}")
endforeach()
