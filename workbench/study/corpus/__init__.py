"""What several stages ask about the chains: how they divide, and what to warn of."""
