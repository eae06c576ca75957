gputide_test(e2e_test gputide_client)
add_dependencies(e2e_test gputide gputide-server gputide-agent)
