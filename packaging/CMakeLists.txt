# What is installed beside libjitglass, whose rules are in lib/.
add_custom_command(OUTPUT jitglass.1 DEPENDS jitglass
  COMMAND jitglass --manual > jitglass.1)
add_custom_target(manual ALL DEPENDS jitglass.1)

install(TARGETS jitglass)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitglass.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(DIRECTORY ../examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES completions/jitglass.bash DESTINATION ${data}/bash-completion/completions
        RENAME jitglass)
install(FILES completions/_jitglass DESTINATION ${data}/zsh/site-functions)
install(FILES completions/jitglass.fish DESTINATION ${data}/fish/vendor_completions.d)

# Only the tarball has it.
add_executable(launcher EXCLUDE_FROM_ALL launcher.c)
target_compile_options(launcher PRIVATE ${JITGLASS_STRICT})
target_link_options(launcher PRIVATE -static)
